import asyncio
from asyncio import to_thread

import pytest

from gateway.conversations import BINDINGS
from gateway.operations.retention import DAY
from gateway.schedules import book
from permissions import pairing
from session import index
from turngate.blocks import SetupError
from turngate.principals import Principal, Role
from turngate.stores import Blob
from turngate.tools import Timing

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def forgetting(command):
    def run(session=None, person=None, yes=True):
        whose = ("--session", session) if session else ("--person", person)
        return to_thread(command, "forget", *whose, *["--yes"] * yes)

    return run


def holding(state, text):
    return [path for path in state.rglob("*") if path.is_file() and text in path.read_bytes()]


async def test_a_forgotten_conversation_is_in_no_file_and_starts_afresh(
    bot, chat, installation, forgetting, state, monkeypatch
):
    room, common = chat.direct(), PNG + b"common"
    said = await chat.say(room, "canary", files={"a.png": PNG + b"canary", "b.png": common})
    await bot.sees(room, "echo:")
    [first] = await installation.core.store.sessions()
    await bot.command(room, "!new", "")
    await chat.press(await bot.propose(room, "touch a"), "Allow for session")
    await bot.ask(chat.direct("teammate"), "bystander", "hello", files={"c.png": common})
    await bot.settled()
    with pytest.raises(SetupError, match="is running"):
        await forgetting(first)
    await bot.stop()
    monkeypatch.setattr("builtins.input", lambda _: "no")
    with pytest.raises(SetupError, match="Nothing was deleted"):
        await forgetting(first, yes=False)
    assert holding(state, b"canary")
    assert "sessions: 2" in await forgetting(first)
    assert not holding(state, b"canary")
    assert holding(state, b"bystander")

    await bot.start()
    store, asked = installation.core.store, len(bot.model.requests)
    assert await store.blob(Blob(common).digest) == common
    assert not await index.grants(store)
    assert not await store.records(index.APPROVALS)
    await chat.redeliver(said)
    await bot.ask(room, "anew", "fresh")
    assert await bot.heard(asked + 1) == ["anew"]


async def test_a_person_loses_direct_chats_and_pairing_and_shared_ones_are_listed(
    bot, chat, installation, forgetting, state
):
    person = Principal("slack", chat.user_id("teammate"), "canary")
    await pairing.admit(installation.core.store, person, Role.MEMBER, 0)
    theirs = book.Schedule("later", "canary", Timing(at="2999-01-01 09:00"), "slack/C1", person)
    await book.add(installation.core.store, theirs, 0)
    await bot.ask(chat.direct("teammate"), "canary")
    await bot.ask(chat.thread(), "public", user="teammate")
    await bot.ask(chat.direct(), "bystander")
    await bot.stop()
    printed = await forgetting(person=person.account)
    assert printed.count("Shared, so it stays") == 1
    assert not holding(state, b"canary")
    assert holding(state, b"public")
    assert holding(state, b"bystander")
    for unknown in ({"person": "slack:U0"}, {"session": "nothing"}):
        with pytest.raises(SetupError, match="shows"):
            await forgetting(**unknown)


async def test_retention_takes_what_is_old_and_finished_and_is_off_by_default(
    bot, chat, installation, state
):
    await bot.ask(chat.direct(), "canary")
    await bot.propose(chat.direct("teammate"))
    installation.clock.skip(2 * DAY)
    await bot.restart()
    assert holding(state, b"canary")
    await bot.ask(chat.thread(), "recent")
    installation.tables["operations"]["retention_days"] = 1
    await bot.restart()
    assert not holding(state, b"canary")
    assert len(await installation.core.store.records(BINDINGS)) == 2


async def test_retention_also_runs_daily_and_the_conversation_then_begins_anew(
    bot, chat, installation, state
):
    installation.tables["operations"]["retention_days"] = 1
    await installation.reload()
    await bot.ask(room := chat.direct(), "canary")
    await bot.settled()
    channel = installation.handles[chat.name]
    installation.clock.skip(2 * DAY)
    while installation.handles.get(chat.name) in (channel, None):  # noqa: ASYNC110
        await asyncio.sleep(0.005)
    assert not holding(state, b"canary")
    await bot.ask(room, "again", age=-2 * DAY)
    assert await bot.heard(2) == ["again"]
