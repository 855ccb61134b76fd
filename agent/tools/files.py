"""Naming, reading and replacing a file whose path the workspace has resolved."""

import os
import secrets
import stat
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedReader, TextIOWrapper
from pathlib import Path

from agent.tools.worker import Deadline
from turngate.tools import MASK, ToolError, Workspace

SNIFF_BYTES = 8000  # like git, we call a file binary if it has a NUL this early
MAX_LINE_CHARS = 1_000_000  # held in memory; the rest of a longer line is passed over

_GUARDED = os.O_NOFOLLOW | os.O_NONBLOCK
_FOLDER = os.O_NOFOLLOW | os.O_DIRECTORY | getattr(os, "O_PATH", os.O_RDONLY)


class NotText(ToolError):
    pass


def shown(path: Path, workspace: Workspace) -> str:
    """The path from the root, if under it. Escaped if it would break a line or hide some text."""
    name = str(path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path)
    return name if name.isprintable() else repr(name)


def refuse_mask(*texts: str) -> None:
    if any(MASK in text for text in texts):
        raise ToolError(
            f"{MASK} stands for a secret that you cannot see, and writing it would destroy the "
            "real value. Use edit on the text around it."
        )


def open_file(path: Path) -> BufferedReader:
    _require_regular(path.lstat())
    # Should the file be swapped after that check, we still neither follow a link nor hang.
    with _open_folder(path.parent) as folder:
        return open(
            path.name, "rb", opener=lambda name, mode: os.open(name, mode | _GUARDED, dir_fd=folder)
        )


def read_lines(path: Path, deadline: Deadline) -> Generator[str]:
    """The lines of a text file of any size, without their endings."""
    with open_file(path) as file:
        if b"\0" in file.read(SNIFF_BYTES):
            raise NotText("This is a binary file, not text.")
        file.seek(0)
        with TextIOWrapper(file, "utf-8-sig", errors="replace", newline="\n") as text:
            at_start = True
            while piece := text.readline(MAX_LINE_CHARS):
                deadline.check()
                if at_start:
                    yield piece.removesuffix("\n").removesuffix("\r")
                at_start = piece.endswith("\n")


def replace_file(path: Path, content: bytes) -> None:
    """Write all of the content or, whenever we are killed, none of it."""
    old = path.lstat() if path.exists() else None
    if old:
        _require_regular(old)
        if not os.access(path, os.W_OK):  # a rename would not ask
            raise ToolError("The file is read-only.")
    draft = f".turngate-{secrets.token_hex(8)}.tmp"
    with _open_folder(path.parent, create=True) as folder:
        opener = partial(os.open, mode=0o600 if old else 0o666, dir_fd=folder)
        try:
            with open(draft, "xb", opener=opener) as file:
                file.write(content)
                file.flush()
                if old:
                    with suppress(PermissionError):  # only root may give a file away
                        os.fchown(file.fileno(), old.st_uid, old.st_gid)
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                os.fsync(file.fileno())
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


@contextmanager
def _open_folder(path: Path, *, create: bool = False) -> Iterator[int]:
    """A resolved path has no links. One that a command has put there since is not followed."""
    folder = os.open(path.anchor, _FOLDER)
    try:
        for name in path.parts[1:]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            above, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
            os.close(above)
        yield folder
    finally:
        os.close(folder)


def _require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise NotText("This is a folder, not a file. Use glob to list it.")
    if not stat.S_ISREG(status.st_mode):
        raise NotText("This is a pipe, socket or device, not a regular file.")
