"""Which project files their owner has read and accepted: a digest for each folder."""

import os
from hashlib import sha256
from pathlib import Path

from config import private


class Trust:
    def __init__(self, state: Path, folder: Path) -> None:
        self._record = state / "trust" / sha256(os.fsencode(folder)).hexdigest()

    def exists(self) -> bool:
        return private.read(self._record) is not None

    def covers(self, content: bytes) -> bool:
        return private.read(self._record) == _digest(content)

    def give(self, content: bytes) -> None:
        with private.PrivateFile(self._record) as file:
            file.write(_digest(content))

    def revoke(self) -> None:
        with private.PrivateFile(self._record) as file:
            file.remove()


def _digest(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
