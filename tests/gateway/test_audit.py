import asyncio
import json
import os
import pkgutil
from contextlib import asynccontextmanager, suppress
from itertools import count

import pytest
from aiohttp import web

from config import files
from config.secrets import Secrets
from gateway.admin import audit as command
from gateway.audit import LAST_NOTE, Audit
from permissions.audit import entries, queues, quota
from permissions.audit.trail import Trail
from session.stores.memory import MemoryStore
from tests.support.cli import parsed
from tests.support.clock import HastyClock
from turngate import events as e
from turngate.blocks import SetupError
from turngate.messages import AssistantMessage, ToolResult, Usage
from turngate.principals import Principal
from turngate.stores import StoreError
from turngate.testing.loopback import LoopbackServer

ADA, BOB = Principal("slack", "U1", "Ada"), Principal("telegram", "2", "Bob")
ON = "[audit]\nenabled = true\n"
SECRET = "sk-a-long-dummy-secret"


class Crash(BaseException):
    """Nothing catches it, as nothing catches a kill."""


class WatchedStore(MemoryStore):
    def __init__(self):
        super().__init__()
        self.changed = asyncio.Event()
        self.step = lambda: None

    async def commit(self, changes):
        self.step()
        await super().commit(changes)
        self.changed.set()
        self.step()


class Collector(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.status, self.attempts, self.records = 200, [], []

    def routes(self, app):
        app.router.add_post("/v1/logs", self.receive)

    async def receive(self, request):
        [resource] = (await request.json())["resourceLogs"]
        self.attempts.append(request.headers)
        if self.status == 200:
            self.records += resource["scopeLogs"][0]["logRecords"]
        self.changed()
        return web.json_response({}, status=self.status)

    def values(self, key):
        attributes = (one for record in self.records for one in record["attributes"])
        return [one["value"] for one in attributes if one["key"] == key]


class Rig:
    def __init__(self, folder):
        self.path = folder / "config.toml"
        self.store, self.clock, self.numbers = WatchedStore(), HastyClock(), count(1)
        self.configure(ON)
        self.trail = Trail(self.config.state)

    def configure(self, text):
        self.path.write_text(text)
        self.config = files.load(self.path, os.environ, Secrets())
        self.config.reader.secrets.add(SECRET)
        self.restart()

    def restart(self):
        self.clock.skip(1)
        self.audit = Audit(self.config, self.make, self.store, self.clock)

    def make(self, kind, name, named_at, key="", table=None):
        block = pkgutil.resolve_name(f"permissions.audit.{name}:BLOCK")
        return block.create(self.config.reader.read(block.settings, key, table or {}))

    def event(self, fact, by=ADA):
        n, kind = next(self.numbers), type(fact).__name__
        return e.Event(f"e{n}", n, self.clock.now(), "s", "t", "", "test", by, kind, 1, fact)

    async def commit(self, *facts, by=ADA):
        events = [self.event(fact, by) for fact in facts]
        await self.store.commit([*self.audit.changes(events)])
        self.audit.committed(events)

    async def drained(self, sink=""):
        records = self.store.records
        async with asyncio.timeout(20):
            while await records(queues.PENDING) or await records(queues.OUTBOX, sink):
                self.store.changed.clear()
                await self.store.changed.wait()

    @asynccontextmanager
    async def running(self):
        task = asyncio.create_task(self.audit.run())
        try:
            yield task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            await self.audit.close()

    async def drain(self):
        async with self.running():
            await self.drained()
        return [json.loads(line) for line in self.trail.lines()]

    async def start_calls(self, *ids):
        await self.commit(*map(e.ToolStarted, ids))
        return [entry["call"] for entry in await self.drain()]

    def run(self, *words):
        command.run(parsed("audit", *words, "--config", self.path))


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNGATE_HOME", str(tmp_path / "home"))
    return Rig(tmp_path)


def request(subject, title="Run a command", detail="ls", choices=()):
    return e.ApprovalRequested("a1", subject, title, detail, "", 0, choices)


# What is recorded


async def test_nothing_is_stored_or_written_until_it_is_enabled(rig):
    rig.configure('[audit.otlp]\nendpoint = "http://127.0.0.1:1"')
    await rig.commit(e.ToolStarted("c1"))
    await rig.audit.note("PressRefused", BOB, "no")
    assert not rig.audit.enabled
    assert await rig.drain() == []
    assert not rig.trail.path.parent.exists()


async def test_it_says_who_asked_which_rule_who_decided_and_how_it_ended(rig, capsys):
    await rig.commit(e.CallJudged("c1", "ask", "rule 3", False, "shell", "ls"), request("c1"))
    await rig.commit(e.ApprovalSettled("a1", "allowed"), by=BOB)
    await rig.commit(e.ToolStarted("c1"), e.ToolFinished(ToolResult("c1", "error", ""), "shell"))
    judged, asked, settled, started, finished = await rig.drain()
    assert (judged["who"], judged["reason"], judged["summary"]) == ("slack:U1", "rule 3", "ls")
    assert (settled["who"], settled["approval"]) == ("telegram:2", asked["approval"])
    assert (started["call"], finished["outcome"]) == (asked["subject"], "error")
    rig.run("show")
    row = capsys.readouterr().out.splitlines()[3]
    assert row.split()[3:] == ["telegram:2", "(Bob)", "ApprovalSettled", "allowed", "c1"]


async def test_each_grant_is_an_entry(rig):
    one, other = (e.Grant("shell", "prefix", word, "/w", word) for word in ("ls", "make"))
    await rig.commit(e.GrantsChanged((one,), (other,), standing=True))
    recorded = [(one["pattern"], one["outcome"], one["scope"]) for one in await rig.drain()]
    assert recorded == [("ls", "given", "always"), ("make", "revoked", "always")]


async def test_the_conversation_is_never_recorded(rig):
    await rig.commit(
        e.InputReceived("PRIVATE"),
        request("e1", "PRIVATE", "PRIVATE"),
        e.ModelReplied(AssistantMessage("PRIVATE"), Usage()),
        e.CallJudged("c1", "ask", "a question", False, "poll", "PRIVATE"),
        request("c1", "PRIVATE", "PRIVATE", ("PRIVATE",)),
        e.CallJudged("c2", "deny", "rule 1", False, "ask_user", "PRIVATE"),
        e.ApprovalSettled("a1", "answered", "PRIVATE"),
        e.ApprovalSettled("a1", "denied", "PRIVATE"),
        e.ToolFinished(ToolResult("c1", "output", "PRIVATE"), "poll"),
    )
    assert len(await rig.drain()) == 7
    assert "PRIVATE" not in rig.trail.path.read_text()


async def test_a_secret_is_masked_even_where_the_text_is_cut(rig):
    summary = "x" * (entries.MAX_FIELD_CHARS - 10) + SECRET + "y" * 10_000
    await rig.commit(e.CallJudged("c1", "allow", SECRET, False, "shell", summary))
    [entry] = await rig.drain()
    assert len(entry["summary"]) == entries.MAX_FIELD_CHARS
    assert SECRET[:5] not in rig.trail.path.read_text()


async def test_a_flood_of_notes_is_bounded_and_hides_no_other_kind(rig):
    rig.clock.skip(quota.DAY - rig.clock.now() % quota.DAY)
    for number in range(3 * quota.MAX_PER_KIND):
        await rig.audit.note("PressRefused", Principal("slack", str(number // 200), ""), "x" * 999)
    await rig.audit.note("Revoked", ADA, "slack:U9")
    rig.clock.skip(quota.DAY)
    await rig.audit.note("PressRefused", BOB, "the next day")
    *flood, revoked, later = await rig.drain()
    assert len(flood) == quota.MAX_PER_KIND
    assert sum(entry["who"] == "slack:0" for entry in flood) == quota.MAX_PER_ACCOUNT
    assert flood[-1]["reason"] == LAST_NOTE
    assert (revoked["summary"], later["summary"]) == ("slack:U9", "the next day")


# Crashes and failures


async def test_a_crash_at_any_step_of_the_drain_loses_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(queues, "MAX_BATCH", 2)
    for fatal in count():
        monkeypatch.setenv("TURNGATE_HOME", str(tmp_path / str(fatal)))
        rig, steps = Rig(tmp_path), count()
        await rig.commit(*map(e.ToolStarted, "abc"))

        def step(*_, steps=steps, fatal=fatal):
            if next(steps) >= fatal:
                raise Crash

        rig.store.step = step  # before and after each commit
        monkeypatch.setattr(os, "fsync", step)  # after each change to a file
        async with rig.running() as follower:
            drained = asyncio.create_task(rig.drained())
            await asyncio.wait([follower, drained], return_when=asyncio.FIRST_COMPLETED)
            drained.cancel()
        rig.trail.verify()
        rig.store.step = lambda: None
        monkeypatch.setattr(os, "fsync", lambda _: None)
        rig.clock.skip(-3600)
        rig.restart()
        calls = await rig.start_calls("d")
        assert [call for call in calls if call != "d"] == [*"abc"]
        assert rig.trail.verify().seq == len(calls) == 4
        if follower.cancelled():
            break
    assert fatal > 15


async def test_a_write_torn_at_any_point_is_completed(rig, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    await rig.start_calls("a")
    before, head = rig.trail.path.stat().st_size, rig.trail.head_path.read_bytes()
    await rig.start_calls("b", "c")
    whole, batch = rig.trail.path.read_bytes(), (await rig.drain())[1:]
    for size in range(before, len(whole) + 1):
        rig.trail.path.write_bytes(whole[:size])
        rig.trail.head_path.write_bytes(head)
        rig.trail.verify()
        rig.trail.append(batch)
        assert rig.trail.path.read_bytes() == whole


async def test_it_catches_up_after_the_store_fails(rig):
    await rig.commit(e.ToolStarted("a"))
    failures = [StoreError("full")] * 3

    def step():
        with suppress(IndexError):
            raise failures.pop()

    rig.store.step = step
    assert len(await rig.drain()) == 1


async def test_a_new_store_carries_on_the_chain(rig):
    await rig.start_calls("a")
    rig.store = WatchedStore()
    rig.restart()
    assert await rig.start_calls("b") == ["a", "b"]
    assert rig.trail.verify().seq == 2


# OTLP


async def test_an_outage_of_the_collector_loses_nothing_and_does_not_hold_up_local(rig):
    async with Collector() as collector:
        collector.status = 503
        rig.configure(f'{ON}[audit.otlp]\nendpoint = "{collector.url}"\ntoken = "dummy"')
        async with rig.running():
            for call in "ab":
                await rig.commit(e.ToolStarted(call))
                await rig.drained("local")
                await collector.until(lambda: collector.attempts)
        assert rig.trail.verify().seq == 2
        collector.status = 200
        rig.restart()
        local = await rig.drain()
    assert collector.values("turngate.seq") == [{"intValue": "1"}, {"intValue": "2"}]
    assert collector.values("log.record.uid") == [{"stringValue": one["hash"]} for one in local]
    assert collector.attempts[-1]["Authorization"] == "Bearer dummy"
    assert not await rig.store.records(queues.BATCHES)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[audit]\nenable = true", 'Did you mean "enabled"'),
        (f"{ON}[audit.otlp]", "audit.otlp.endpoint: missing"),
        (f'{ON}[audit.otlp]\nendpoint = "127.0.0.1:4318"', "starts with http"),
        (f'{ON}[audit.otlp]\nendpoint = "http://a:b@127.0.0.1"', "Set token instead"),
        (f'{ON}[audit.otlp]\nendpoint = "http://127.0.0.1"\nheader = "a: b"', "one word"),
    ],
)
def test_a_bad_config_names_its_fix(rig, text, complaint):
    with pytest.raises(SetupError, match=complaint):
        rig.configure(text)


# The commands


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda a, b, c: [a, b.replace(b"Ada", b"Eve"), c], "line 2: it was changed"),
        (lambda a, b, c: [a, c], "line 2: it holds entry 3"),
        (lambda a, b, c: [b, a, c], "line 1: it holds entry 2"),
        (lambda a, b, c: [a, b"\xff\n", b, c], "line 2: it is not JSON"),
        (lambda a, b, c: [a, b"[]\n", b, c], "line 2: it is not an audit entry"),
        (lambda a, b, c: [a, b], "line 3: it is missing"),
        (lambda a, b, c: [a, b, c[:-9]], "line 3: it is missing"),
        (lambda a, b, c: [], "line 1: it is missing"),
    ],
)
async def test_verify_names_the_first_bad_line(rig, change, complaint):
    await rig.start_calls(*"abc")
    path = rig.trail.path
    path.write_bytes(b"".join(change(*path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(SetupError, match=complaint):
        rig.run("verify")


async def test_later_entries_do_not_cover_up_a_removed_trail(rig):
    await rig.start_calls("a")
    rig.trail.head_path.unlink()
    with pytest.raises(SetupError, match=r"head\.json is missing"):
        rig.run("verify")
    rig.trail.path.unlink()
    rig.restart()
    await rig.start_calls("b")
    with pytest.raises(SetupError, match="line 1: it holds entry 2"):
        rig.run("verify")


async def test_the_commands_work_while_the_gateway_runs(rig, capsys):
    rig.run("verify")
    assert "no entries" in capsys.readouterr().out
    async with rig.running():
        await rig.commit(*map(e.ToolStarted, "abc"))
        await rig.drained()
        rig.run("show", "--json", "--last", 2)
        rig.run("verify", "--json")
    second, third, verdict = map(json.loads, capsys.readouterr().out.splitlines())
    assert (second["call"], verdict) == ("b", {"entries": 3, "hash": third["hash"]})
    assert rig.trail.path.stat().st_mode & 0o777 == 0o600


async def test_show_makes_control_characters_harmless(rig, capsys):
    await rig.audit.note("PressRefused", Principal("slack", "U9", "\x1b[2J"), "a\nb\u202ec\x9b")
    await rig.drain()
    rig.run("show")
    _, row = capsys.readouterr().out.splitlines()
    assert row.isprintable()
    assert row.endswith(r"a\nb\u202ec\x9b")
