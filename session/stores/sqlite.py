"""The default store: one SQLite file, synced at every commit, with commits shared by all."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple

import aiosqlite

from session.stores import sqlite_file
from session.stores.sqlite_schema import CHANGES, MIGRATIONS
from turngate.blocks import Block, NoSettings, SetupError
from turngate.stores import Append, Blob, Change, Conflict, DropBlob, DropLog, StoreError, Write

MAX_BATCH_ROWS = 1000  # well under SQLite's 32,766 parameters to a statement
SETTINGS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
"""

Row = tuple[str, str, str | int, bytes | None]  # of the `changes` view


class _Commit(NamedTuple):
    rows: list[Row]
    done: asyncio.Future[None]


class SqliteStore:
    _db: aiosqlite.Connection
    _home: Path

    def __init__(self) -> None:
        self._waiting: deque[_Commit] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._resources = AsyncExitStack()

    async def open(self, home: Path, *, serving: bool = True) -> None:
        self._home, path = home, home / sqlite_file.NAME
        async with AsyncExitStack() as resources:
            if serving:
                resources.enter_context(sqlite_file.claimed(home))
            try:
                connecting = aiosqlite.connect(path, isolation_level=None, cached_statements=24)
                self._db = await resources.enter_async_context(connecting)
                await self._migrate(path)
            except sqlite3.Error as error:
                raise SetupError(f"{path} cannot be opened: {error}.") from error
            self._resources = resources.pop_all()

    async def _migrate(self, path: Path) -> None:
        [(version,)] = await self._db.execute_fetchall("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise SetupError(f"{path} was written by a newer turngate. Upgrade this one.")
        await self._db.executescript(SETTINGS)
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            await self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
        await self._db.executescript(f"PRAGMA temp_store = MEMORY; {CHANGES}")

    async def scrub(self) -> None:
        await asyncio.to_thread(sqlite_file.scrub, self._home)

    async def close(self) -> None:
        if self._writer:
            await self._writer
        await self._resources.aclose()

    async def events(self, session_id: str, after: int, limit: int) -> Sequence[bytes]:
        query = "SELECT data FROM events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?"
        return [data for (data,) in await self._execute(query, (session_id, after, limit))]

    async def sessions(self) -> Sequence[str]:
        query = "SELECT DISTINCT session_id FROM events ORDER BY session_id"
        return [session_id for (session_id,) in await self._execute(query, ())]

    async def blob(self, digest: str) -> bytes | None:
        rows = await self._execute("SELECT data FROM blobs WHERE digest = ?", (digest,))
        return rows[0][0] if rows else None

    async def record(self, space: str, key: str) -> bytes | None:
        query = "SELECT value FROM records WHERE space = ? AND key = ?"
        rows = await self._execute(query, (space, key))
        return rows[0][0] if rows else None

    async def records(self, space: str, prefix: str = "") -> dict[str, bytes]:
        query = (
            "SELECT key, value FROM records WHERE space = ? AND key BETWEEN ? AND ? ORDER BY key"
        )
        return dict(await self._execute(query, (space, prefix, prefix + "\U0010ffff")))

    async def commit(self, changes: Sequence[Change]) -> None:
        if not (rows := [row for change in changes for row in _rows(change)]):
            return
        commit = _Commit(rows, asyncio.get_running_loop().create_future())
        self._waiting.append(commit)
        self._writer = self._writer or asyncio.create_task(self._drain())
        await commit.done

    async def _drain(self) -> None:
        """Whatever arrives during one sync shares the next. Nothing waits for a timer."""
        while self._waiting:
            batch, size = [], 0
            while self._waiting and size < MAX_BATCH_ROWS:
                batch.append(self._waiting.popleft())
                size += len(batch[-1].rows)
            await self._write(batch)
        self._writer = None

    async def _write(self, batch: list[_Commit]) -> None:
        values = [value for commit in batch for row in commit.rows for value in row]
        statement = f"INSERT INTO changes VALUES {','.join(['(?,?,?,?)'] * (len(values) // 4))}"
        failure = None
        try:
            await self._execute(statement, values)
        except Exception as error:  # noqa: BLE001  (it is raised in whoever made the commit)
            if len(batch) > 1:  # halve the batch until the commit at fault stands alone
                await self._write(batch[: len(batch) // 2])
                await self._write(batch[len(batch) // 2 :])
                return
            failure = error
        for _, done in batch:
            if done.cancelled():
                continue
            if failure:
                done.set_exception(failure)
            else:
                done.set_result(None)

    async def _execute(self, statement: str, values: Sequence[object]) -> list[Any]:
        try:
            return list(await self._db.execute_fetchall(statement, values))
        except sqlite3.IntegrityError as error:
            raise Conflict from error
        except sqlite3.Error as error:
            raise StoreError(f"SQLite: {error}") from error


def _rows(change: Change) -> Iterator[Row]:
    match change:
        case Append(session_id, after, events):
            for seq, data in enumerate(events, after + 1):
                yield "event", session_id, seq, data
        case Write(space, key, value, expected):
            if expected is not ...:
                yield "expect", space, key, expected
            yield "delete" if value is None else "set", space, key, value
        case Blob(data):
            yield "blob", "", change.digest, data
        case DropLog(session_id):
            yield "drop log", session_id, "", None
        case DropBlob(digest):
            yield "drop blob", "", digest, None


BLOCK = Block(NoSettings, lambda _: SqliteStore())
