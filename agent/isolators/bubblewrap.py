"""`bubblewrap`: a Linux sandbox for each program, which ends with all that was started in it."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.isolators.mounts import mount_options
from agent.isolators.subprocess import limited
from turngate.blocks import Block
from turngate.isolators import Confinement, Isolator
from turngate.tools import Needs, ToolError

# Never the PATH, which may lead to a folder that a sandboxed command can write.
SEARCHED = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
TRIAL_SECONDS = 10
TRIAL = Confinement(Needs(), cwd=Path("/"), home=Path("/"))


@dataclass(frozen=True, slots=True)
class Settings:
    program: str = "bwrap"


class Bubblewrap:
    def __init__(self, settings: Settings) -> None:
        self._program = settings.program
        self._has_worked = False

    def describe(self, needs: Needs) -> str:
        return "sandboxed, with network" if needs.network else "sandboxed, no network"

    def check(self) -> None:
        self._find()
        if not self._has_worked and (problem := self._try()):
            raise ToolError(
                f"Not run: the sandbox cannot start ({problem}). The owner must install bubblewrap"
                " 0.8 or later and allow it user namespaces, or change isolation.kind."
            )
        self._has_worked = True

    def wrap(self, argv: Sequence[str], confinement: Confinement) -> Sequence[str]:
        try:
            mounts = mount_options(confinement)
        except OSError as error:
            raise ToolError(f"Not run: the sandbox cannot be prepared: {error}.") from error
        return [
            self._find(),
            "--unshare-all",
            *(["--share-net"] if confinement.needs.network else []),
            *("--die-with-parent", "--cap-drop", "ALL"),
            *mounts,
            *("--chdir", str(confinement.cwd)),
            # Not --new-session, which takes the sandbox's first process out of the group that the
            # gateway kills, a moment before --die-with-parent applies to it.
            *("--", "setsid", *limited(argv, confinement.needs)),
        ]

    def _find(self) -> str:
        if found := shutil.which(self._program, path=SEARCHED):
            return found
        raise ToolError(
            f"Not run: the sandbox needs {self._program}, which is missing. The owner must install"
            " it (apt install bubblewrap), or give its path as isolation.bubblewrap.program."
        )

    def _try(self) -> str:
        """Why an empty sandbox does not start, if it does not."""
        try:
            trial = subprocess.run(
                self.wrap(["true"], TRIAL),
                env={"PATH": SEARCHED},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TRIAL_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"no answer in {TRIAL_SECONDS} s"
        except OSError as error:
            return str(error)
        if trial.returncode == 0:
            return ""
        return trial.stderr.decode(errors="replace").strip() or f"exit code {trial.returncode}"


BLOCK: Block[Settings, Isolator] = Block(Settings, Bubblewrap)
