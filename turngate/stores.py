"""The ports of a store: a log, blobs and records. All hold bytes that they never look into."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType
from typing import Protocol


class StoreError(Exception):
    """The store cannot do this now, on a full disk for example. Nothing was changed."""


class Conflict(Exception):
    """A commit expected something that is not so. Nothing was changed."""


@dataclass(frozen=True, slots=True)
class Append:
    """Adds events numbered from `after` + 1. A session that has any must end at `after`."""

    session_id: str
    after: int
    events: Sequence[bytes]


@dataclass(frozen=True, slots=True)
class Write:
    """Sets a record, or deletes it with None. `expected` is its present value; `...` is any."""

    space: str
    key: str
    value: bytes | None
    expected: bytes | EllipsisType | None = ...


@dataclass(frozen=True, slots=True)
class Blob:
    data: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True, slots=True)
class DropLog:
    """Deletes every event of a session."""

    session_id: str


@dataclass(frozen=True, slots=True)
class DropBlob:
    digest: str


Change = Append | Write | Blob | DropLog | DropBlob


class Log(Protocol):
    async def events(self, session_id: str, after: int, limit: int) -> Sequence[bytes]:
        """The session's first `limit` events past `after`, in order."""

    async def sessions(self) -> Sequence[str]:
        """The ids of all that have events, in order."""


class Blobs(Protocol):
    async def blob(self, digest: str) -> bytes | None: ...


class Records(Protocol):
    async def record(self, space: str, key: str) -> bytes | None: ...

    async def records(self, space: str, prefix: str = "") -> dict[str, bytes]:
        """Those whose key starts with `prefix`, in order of key."""

    async def commit(self, changes: Sequence[Change]) -> None:
        """Make all the changes durable, or none. Commits take effect in the order of the calls."""


class Store(Log, Blobs, Records, Protocol):
    async def open(self, home: Path, *, serving: bool = True) -> None:
        """A command that only reads and changes records is not `serving`, and may run beside."""

    async def scrub(self) -> None:
        """Leave no trace in any file of what has been deleted. Slow, so nobody may be waiting."""

    async def close(self) -> None: ...
