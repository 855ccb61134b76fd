"""What is done to the SQLite file as a whole, on a connection of its own. All of this blocks."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from turngate.blocks import SetupError
from turngate.stores import StoreError

STEM = "turngate"  # of the database, its lock and SQLite's own side files
NAME = f"{STEM}.db"


@contextmanager
def claimed(home: Path) -> Iterator[None]:
    """Keeps out every gateway but the holder."""
    with (home / f"{STEM}.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # kill -9 frees it too
        except BlockingIOError:
            raise SetupError(
                f"Another turngate is already running on {home}. Stop it first, or give this one a"
                " folder of its own with TURNGATE_HOME."
            ) from None
        yield


def snapshot(home: Path, into: Path) -> None:
    """A copy as of one instant, whoever writes meanwhile."""
    with _connected(home) as source, closing(sqlite3.connect(into / NAME)) as copy:
        source.backup(copy)


def verify(home: Path) -> None:
    with _connected(home) as db:
        [(verdict,)] = db.execute("PRAGMA integrity_check(1)")
        [(version,)] = db.execute("PRAGMA user_version")
    if verdict != "ok" or not version:
        raise StoreError(f"SQLite: {verdict if version else 'the database is not a store'}")


def scrub(home: Path) -> None:
    """`secure_delete` misses the copies that a row leaves as it moves between pages."""
    with _connected(home) as db:
        db.execute("VACUUM")
        [(busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if busy:
        raise StoreError("SQLite: another program is reading the database")


@contextmanager
def _connected(home: Path) -> Iterator[sqlite3.Connection]:
    existing = f"{(home / NAME).absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(existing, uri=True, isolation_level=None)) as db:
            yield db
    except sqlite3.Error as error:
        raise StoreError(f"SQLite: {error}") from error
