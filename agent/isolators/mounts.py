"""The files that a sandbox sees, as options for bubblewrap.

The sandbox starts empty. A plan says what to mount at each real path, and since the mounts are made
from the root down, the nearest one at or above a file decides what the program can do with it.
"""

import os
from enum import Enum, auto
from pathlib import Path

from turngate.isolators import Confinement
from turngate.tools import ToolError

SYSTEM = tuple(
    Path("/", name)
    for name in ("usr", "etc", "opt", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
)
ROOT, TMP, RUN = Path("/"), Path("/tmp"), Path("/run")
RESOLVER = Path("/etc/resolv.conf")  # often a link into /run
SPARE_HOME = Path("/home/sandbox")  # for a user whose home is the root, as in some containers
MAX_UPLOADS = 200  # the newest; each is a mount, and slows the start


class Mount(Enum):
    READ_ONLY = auto()
    WRITABLE = auto()
    PRIVATE = auto()  # an empty folder in memory, gone with the program
    HIDDEN = auto()


Plan = dict[Path, Mount]


def mount_options(confinement: Confinement) -> list[str]:
    home = SPARE_HOME if _real(confinement.home) == ROOT else _real(confinement.home)
    plan = _plan(confinement, home)
    size = str(confinement.needs.memory_mib * 2**20)
    options: list[str] = []
    sealed = [] if ROOT in plan else ["/"]  # at the end, when their mount points have been made
    for path, mount in sorted(plan.items()):
        name = str(path)
        match mount:
            case Mount.READ_ONLY:
                options += ["--ro-bind", name, name]
            case Mount.WRITABLE:
                options += ["--bind", name, name]
            case Mount.PRIVATE:
                options += ["--size", size, "--tmpfs", name]
            case Mount.HIDDEN if path.is_dir():
                options += ["--tmpfs", name]
                sealed.append(name)
            case Mount.HIDDEN:
                options += ["--ro-bind", os.devnull, name]
    for link in SYSTEM:
        if link.is_symlink() and ROOT not in plan:
            options += ["--symlink", str(link.readlink()), str(link)]
    options += ["--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm"]
    for name in (*sealed, "/dev"):
        options += ["--remount-ro", name]
    return [*options, "--setenv", "HOME", str(home), "--setenv", "TMPDIR", str(TMP)]


def _plan(confinement: Confinement, home: Path) -> Plan:
    hidden = [*map(_real, confinement.hidden)]
    plan = _shared(confinement, home)
    plan = {path: plan[path] for path in plan if not any(map(path.is_relative_to, hidden))}
    for path in (*confinement.writable, *confinement.read_only, *confinement.hidden):
        _refuse_loose_links(plan, path)
    for path in sorted(hidden):
        _hide(plan, path)
    for path in map(_real, confinement.read_only):
        if not path.exists() and _mount_of(plan, path) is Mount.WRITABLE:
            _freeze(plan, path)
    # A folder that holds a mount can be renamed, and another put in its place. A mount cannot.
    for folder in {folder for path in plan for folder in path.parents}:
        if _mount_of(plan, folder) is Mount.WRITABLE:
            plan[folder] = Mount.WRITABLE
    for upload in confinement.uploads[-MAX_UPLOADS:]:
        if upload.is_file() and not upload.is_symlink():
            plan[_real(upload)] = Mount.READ_ONLY
    return plan


def _shared(confinement: Confinement, home: Path) -> Plan:
    system = (*SYSTEM, RESOLVER) if confinement.needs.network else SYSTEM
    chosen = _existing(confinement.writable, Mount.WRITABLE)
    chosen |= _existing(confinement.read_only, Mount.READ_ONLY)
    for private in chosen.keys() & {home, RUN}:
        raise ToolError(
            f"Not run: the sandbox never shows all of {private}. The owner must choose a folder"
            " inside it as the workspace or shared path."
        )
    plan = _existing(system, Mount.READ_ONLY) | {TMP: Mount.PRIVATE} | chosen
    for private in (RUN, home):
        # Inside a shared folder there is no way, and no need, to cover what is not there.
        if private.is_dir() or _mount_of(plan, private) in (None, Mount.PRIVATE):
            plan[private] = Mount.PRIVATE
    return plan


def _hide(plan: Plan, path: Path) -> None:
    mount = _mount_of(plan, path)
    if mount in (Mount.READ_ONLY, Mount.WRITABLE) and path.exists():
        plan[path] = Mount.HIDDEN
    elif mount is Mount.WRITABLE:
        # Nothing can be mounted on a missing file, so only its folder can keep it from being made.
        if path.parent in plan:
            raise ToolError(
                f"Not run: a command could create {path}, which turngate would trust. The owner"
                " must create it, or keep its folder out of the sandbox."
            )
        _freeze(plan, path.parent)


def _freeze(plan: Plan, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    plan[folder] = Mount.READ_ONLY


def _refuse_loose_links(plan: Plan, path: Path) -> None:
    for step in (path, *path.parents):
        if step.is_symlink() and _mount_of(plan, _real(step.parent)) is Mount.WRITABLE:
            raise ToolError(
                f"Not run: the sandbox relies on {step}, a link that a command could redirect."
                " The owner must put the real file or folder in its place."
            )


def _mount_of(plan: Plan, path: Path) -> Mount | None:
    return next((plan[step] for step in (path, *path.parents) if step in plan), None)


def _existing(paths: tuple[Path, ...], mount: Mount) -> Plan:
    return {_real(path): mount for path in paths if path.exists()}


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
