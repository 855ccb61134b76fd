"""Files that only their owner can read, and that a crash cannot leave half written."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turngate.blocks import SetupError


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{error.filename or path}: {error.strerror}.") from None


def read(path: Path, limit: int = -1) -> bytes | None:
    """None means that there is no such file. One that cannot be read is never taken for that."""
    with explained(path):
        try:
            with path.open("rb") as file:
                return file.read(limit)
        except (FileNotFoundError, NotADirectoryError):
            return None


class PrivateFile:
    """Entering takes the lock that a change needs. Readers need none."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> "PrivateFile":
        folder = self._path.parent
        with explained(folder):
            for one in reversed([one for one in (folder, *folder.parents) if not one.exists()]):
                one.mkdir(0o700, exist_ok=True)
            self._folder = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(self._folder, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._folder)

    def write(self, data: bytes) -> None:
        draft = self._path.with_name(f"{self._path.name}.new")
        with explained(self._path):
            draft.unlink(missing_ok=True)
            draft.touch(0o600, exist_ok=False)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
            os.fsync(self._folder)

    def remove(self) -> None:
        with explained(self._path):
            self._path.unlink(missing_ok=True)
            os.fsync(self._folder)
