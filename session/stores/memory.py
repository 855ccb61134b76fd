"""A store that forgets everything when the process ends. For tests and trials."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from turngate.blocks import Block, NoSettings
from turngate.stores import Append, Blob, Change, Conflict, DropBlob, DropLog, Write


class MemoryStore:
    def __init__(self) -> None:
        self._logs: dict[str, tuple[int, list[bytes]]] = {}  # each with the seq before its first
        self._blobs: dict[str, bytes] = {}
        self._records: dict[str, dict[str, bytes]] = defaultdict(dict)

    async def open(self, home: Path, *, serving: bool = True) -> None:
        pass

    async def scrub(self) -> None:
        pass

    async def close(self) -> None:
        pass

    async def events(self, session_id: str, after: int, limit: int) -> Sequence[bytes]:
        base, events = self._logs.get(session_id, (0, []))
        start = max(after - base, 0)
        return events[start : start + limit]

    async def sessions(self) -> Sequence[str]:
        return sorted(self._logs)

    async def blob(self, digest: str) -> bytes | None:
        return self._blobs.get(digest)

    async def record(self, space: str, key: str) -> bytes | None:
        return self._records[space].get(key)

    async def records(self, space: str, prefix: str = "") -> dict[str, bytes]:
        return dict(sorted(kv for kv in self._records[space].items() if kv[0].startswith(prefix)))

    async def commit(self, changes: Sequence[Change]) -> None:
        if not all(map(self._is_as_expected, changes)):
            raise Conflict
        for change in changes:
            match change:
                case Append(session_id, after, events):
                    self._logs.setdefault(session_id, (after, []))[1].extend(events)
                case Write(space, key, None):
                    self._records[space].pop(key, None)
                case Write(space, key, bytes(value)):
                    self._records[space][key] = value
                case Blob(data):
                    self._blobs[change.digest] = data
                case DropLog(session_id):
                    self._logs.pop(session_id, None)
                case DropBlob(digest):
                    self._blobs.pop(digest, None)

    def _is_as_expected(self, change: Change) -> bool:
        match change:
            case Append(session_id, after):
                base, events = self._logs.get(session_id, (after, []))
                return base + len(events) == after
            case Write(space, key, _, expected):
                return expected is ... or self._records[space].get(key) == expected
        return True


BLOCK = Block(NoSettings, lambda _: MemoryStore())
