"""One contract for every store, then what is peculiar to SQLite."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from session.stores.memory import MemoryStore
from session.stores.sqlite import SqliteStore
from session.stores.sqlite_schema import MIGRATIONS
from turngate.blocks import SetupError
from turngate.stores import Append, Blob, Conflict, DropBlob, DropLog, StoreError, Write


@pytest.fixture(params=[MemoryStore, SqliteStore])
async def store(request, tmp_path):
    store = request.param()
    await store.open(tmp_path)
    yield store
    await store.close()


only_sqlite = pytest.mark.parametrize("store", [SqliteStore], indirect=True)


async def test_events_come_back_in_order_and_in_pages(store):
    await store.commit([Append("s", 10, [b"a", b"b"]), Append("other", 0, [b"x"])])
    await store.commit([Append("s", 12, [b"c"])])
    assert await store.events("s", 0, 9) == [b"a", b"b", b"c"]
    assert await store.events("s", 11, 1) == [b"b"]
    assert await store.events("s", 13, 9) == await store.events("unknown", 0, 9) == []


@pytest.mark.parametrize("after", [0, 1, 3])
async def test_an_append_must_name_the_end_of_the_log(store, after):
    await store.commit([Append("s", 0, [b"a", b"b"])])
    with pytest.raises(Conflict):
        await store.commit([Append("s", after, [b"c"])])


async def test_of_many_writers_exactly_the_first_wins_and_bystanders_are_unharmed(store):
    rivals = ([Append("s" if n % 2 else str(n), 0, [b"%d" % n])] for n in range(40))
    outcomes = await asyncio.gather(*map(store.commit, rivals), return_exceptions=True)
    assert [n for n, outcome in enumerate(outcomes) if outcome is None] == [0, 1, *range(2, 40, 2)]
    assert await store.events("s", 0, 9) == [b"1"]


async def test_a_commit_is_all_or_nothing(store):
    blob = Blob(b"data")
    with pytest.raises(Conflict):
        await store.commit(
            [Append("s", 0, [b"a"]), blob, Write("r", "a", b"1"), Write("r", "b", b"2", b"other")]
        )
    assert await store.events("s", 0, 9) == []
    assert await store.records("r") == {}
    assert await store.blob(blob.digest) is None


async def test_records_compare_and_set(store):
    await store.commit([Write("r", "k", b"", expected=None)])
    with pytest.raises(Conflict):
        await store.commit([Write("r", "k", b"again", expected=None)])
    await store.commit([Write("r", "k", b"\0\xff", expected=b"")])
    assert await store.record("r", "k") == b"\0\xff"
    await store.commit([Write("r", "k", None, expected=b"\0\xff")])
    assert await store.record("r", "k") is None


async def test_records_are_listed_by_literal_prefix(store):
    keys = ["a%/é", "a%/1", "ab/1", "a%0", "a%/'; --"]
    await store.commit([Write("r", key, b"v") for key in keys] + [Write("s", "a%/2", b"v")])
    assert list(await store.records("r", "a%/")) == ["a%/'; --", "a%/1", "a%/é"]


async def test_a_blob_may_be_stored_twice(store):
    blob = Blob(bytes(range(256)) * 4096)
    await asyncio.gather(store.commit([blob]), store.commit([blob]))
    assert await store.blob(blob.digest) == blob.data


async def test_a_dropped_log_or_blob_is_gone_and_no_other(store):
    gone, kept = Blob(b"gone"), Blob(b"kept")
    await store.commit([Append("b", 5, [b"1", b"2"]), Append("a", 0, [b"3"]), gone, kept])
    assert await store.sessions() == ["a", "b"]
    await store.commit([DropLog("b"), DropBlob(gone.digest), DropLog("none"), DropBlob("none")])
    assert (await store.sessions(), await store.events("b", 0, 9)) == (["a"], [])
    assert [await store.blob(one.digest) for one in (gone, kept)] == [None, b"kept"]


async def test_after_a_scrub_no_file_holds_what_was_deleted(store, tmp_path):
    for n in range(50):
        doomed = [Append("s", n, [b"canary" * n]), Write("r", "k", b"canary" * 30 * n)]
        await store.commit([*doomed, Append("other", n, [b"x" * 99])])
    await store.commit([DropLog("s"), Write("r", "k", None)])
    await store.scrub()
    assert not any(b"canary" in path.read_bytes() for path in tmp_path.iterdir())
    await store.commit([Append("other", 50, [b"still works"])])


async def test_a_flood_of_commits_keeps_its_order(store):
    await asyncio.gather(*(store.commit([Append("s", n, [b"%d" % n])]) for n in range(10_000)))
    assert await store.events("s", 9998, 9) == [b"9998", b"9999"]


@only_sqlite
async def test_commits_that_arrive_together_share_one_synced_statement(store):
    statements = set()
    await store._db.set_trace_callback(statements.add)
    await asyncio.gather(*(store.commit([Append(str(n), 0, [b"a"])]) for n in range(100)))
    assert len(statements) == 1
    assert await store._execute("PRAGMA synchronous", ()) == [(2,)]


@only_sqlite
async def test_a_full_disk_is_an_error_that_passes(store):
    await store._execute("PRAGMA max_page_count = 1", ())
    with pytest.raises(StoreError, match="full"):
        await store.commit([Append("s", 0, [b"x" * 100_000])])
    await store._execute("PRAGMA max_page_count = 1000", ())
    await store.commit([Append("s", 0, [b"x" * 100_000])])


@only_sqlite
async def test_a_second_gateway_is_refused_until_the_first_has_closed(store, tmp_path):
    await store.commit([Write("r", "k", b"v")])
    with pytest.raises(SetupError, match="already running"):
        await SqliteStore().open(tmp_path)
    await store.close()
    await store.open(tmp_path)
    assert await store.record("r", "k") == b"v"


async def test_a_store_from_a_newer_version_is_refused_untouched(tmp_path):
    path = tmp_path / "turngate.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = path.read_bytes()
    with pytest.raises(SetupError, match="newer"):
        await SqliteStore().open(tmp_path)
    assert path.read_bytes() == before


async def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "turngate.db").write_text("not a database at all")
    with pytest.raises(SetupError, match=r"turngate\.db cannot be opened"):
        await SqliteStore().open(tmp_path)
