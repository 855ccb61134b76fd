"""The chain on disk: a file of lines, and beside it the head, which shows if its end is cut off.

Lines are synced before the head moves, and a reader takes the head before the lines. So at any
instant the lines reach at least as far as the head. All of this blocks.
"""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from permissions.audit import chain
from permissions.audit.chain import Broken, Head
from turngate.audit import Entry

TAIL_BYTES = 2**18  # more than a whole entry and a torn one, with every character escaped


class Trail:
    def __init__(self, home: Path) -> None:
        self.path = home / "audit" / "trail.jsonl"
        self.head_path = self.path.with_name("head.json")

    def head(self) -> Head | None:
        """None if it is missing or unreadable."""
        try:
            return Head.at(chain.decode(self.head_path.read_bytes()))
        except (FileNotFoundError, Broken):
            return None

    def lines(self) -> Iterator[bytes]:
        """A last line with no ending is left out: it is being written, or will be again."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            yield from (line[:-1] for line in file if line.endswith(b"\n"))

    def verify(self) -> Head:
        """Raises Broken, naming the first bad line."""
        stored, head = self.head(), Head()
        try:
            for line in self.lines():
                following = chain.follow(head, line)
                if stored and following.seq == stored.seq and following != stored:
                    raise Broken("it is not the entry that the head names")
                head = following
            if stored and head.seq < stored.seq:
                raise Broken(f"it is missing, though {stored.seq} entries were written")
        except Broken as error:
            raise Broken(f"{self.path}, line {head.seq + 1}: {error}.") from None
        if head.seq and not (stored or self.head()):
            raise Broken(f"{self.head_path} is missing or damaged, so the end may be cut off.")
        return head

    def append(self, entries: Sequence[Entry]) -> None:
        """Add those that an earlier attempt at the same batch did not."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        lines = [chain.encode(entry) for entry in entries]
        with open(self.path, "a+b", opener=_private) as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # the thread of a cancelled write may still be at it
            if not self.head_path.exists():
                self._move_head(Head())
                _sync_folder(self.path.parent.parent)
            last = _mend(file)
            written = lines.index(last) + 1 if last in lines else 0
            file.write(b"".join(line + b"\n" for line in lines[written:]))
            _sync(file)
            self._move_head(Head.at(entries[-1]))

    def _move_head(self, head: Head) -> None:
        draft = self.head_path.with_suffix(".new")
        with open(draft, "wb", opener=_private) as file:
            file.write(chain.encode(head._asdict()))
            _sync(file)
        draft.replace(self.head_path)
        _sync_folder(self.path.parent)


def _mend(file: BinaryIO) -> bytes:
    """Drop a torn last line, and return the whole one before it."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - TAIL_BYTES))
    whole, _, torn = file.read().rpartition(b"\n")
    if len(torn) == TAIL_BYTES:
        file.write(b"\n")  # too long to be ours, so it stays for `verify` to find
    elif torn:
        file.truncate(size - len(torn))
    return whole.rpartition(b"\n")[2]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
