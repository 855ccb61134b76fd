"""The port to an isolator, which confines the programs that tools start."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from turngate.tools import Needs


@dataclass(frozen=True, slots=True)
class Confinement:
    """All that one program may use. Paths are absolute, and need not exist."""

    needs: Needs  # as the owner adjusted them
    cwd: Path
    home: Path  # the user's, whose content is not for the program
    read_only: tuple[Path, ...] = ()  # also where one lies inside a writable path
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # wherever they lie
    uploads: tuple[Path, ...] = ()  # files to read, even inside a hidden folder; oldest first


class Isolator(Protocol):
    """`check` and `wrap` run in a thread. To refuse, they raise a ToolError that names the fix."""

    def describe(self, needs: Needs) -> str:
        """A few plain words for the person who approves."""

    def check(self) -> None:
        """Refuse if this isolator cannot work on this machine."""

    def wrap(self, argv: Sequence[str], confinement: Confinement) -> Sequence[str]:
        """The command line that runs `argv` confined.

        It must hand its environment on, which may hold secrets that an isolator never sees.
        """
