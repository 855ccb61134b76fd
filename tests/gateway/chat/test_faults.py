"""The platform misbehaves, and the gateway stays up."""

import asyncio

import pytest

from turngate.blocks import SetupError
from turngate.stores import Append, StoreError
from turngate.testing.model import Reply

REPEAT = "possible repeat"


async def test_a_message_that_is_delivered_again_runs_once(bot, chat, room):
    said = await chat.say(room, "one")
    await chat.redeliver(said)
    await bot.ask(room, "two")
    await bot.restart()
    await chat.redeliver(said)
    await bot.ask(room, "three")
    said = [text.split()[-1] for role, text in bot.model.requests[-1].messages if role == "user"]
    assert said == ["one", "two", "three"]


@pytest.mark.parametrize("fault", ["outage", "rate_limit"])
async def test_an_answer_outlasts_refused_posts(bot, chat, fault):
    chat.fail("post", fault, times=2)
    await bot.ask(chat.direct(), "go", "answer")
    await bot.settled()
    assert (bot.count(chat.direct(), "answer"), len(bot.model.requests)) == (1, 1)


async def test_a_post_whose_response_is_lost_is_found_or_marked(bot, chat, room):
    await bot.ask(room, "one", "first")
    chat.fail("post", "lost_response")
    await bot.ask(room, "two", "second")
    await bot.settled()
    marked = [f"second\n\n({REPEAT})"] if chat.name == "telegram" else []
    assert bot.texts(room) == ["first", "second", *marked]


@pytest.mark.parametrize("fault", ["rate_limit", "outage", "lost_response"])
async def test_a_failed_last_edit_leaves_one_whole_answer(bot, chat, fault):
    gate = asyncio.Event()
    bot.model.script(Reply("half, final", chunks=2, gate=gate, gate_after=1))
    await chat.say(room := chat.thread(), "go")
    await bot.previews(room, "half")
    chat.fail("edit", fault)
    gate.set()
    await bot.sees(room, "final")
    await bot.settled()
    assert bot.texts(room) == ["half, final"]


async def test_an_answer_to_a_closed_conversation_is_kept_until_it_opens(bot, chat):
    chat.fail("post", "forbidden")
    await chat.say(chat.direct(), "one")
    await bot.heard(1)
    await chat.until(lambda: not chat._faults["post"])
    await bot.restart()
    await bot.ask(chat.direct(), "two")
    assert [text.split("\n")[0] for text in bot.texts(chat.direct())] == ["echo: one", "echo: two"]


async def test_a_dropped_connection_loses_nothing(bot, chat):
    await bot.ask(chat.direct(), "one")
    await chat.drop_connection()
    assert await bot.ask(chat.direct(), "two")


async def test_what_cannot_be_stored_is_not_acknowledged_and_runs_later(bot, chat, monkeypatch):
    await bot.ask(chat.direct(), "one")
    await bot.settled()
    store, refused = bot.installation.core.store, asyncio.Event()

    async def refuse(changes):
        refused.set()
        raise StoreError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(store, "commit", refuse)
        said = await chat.say(chat.direct(), "two")
        await refused.wait()
        assert chat.name == "discord" or not chat.acknowledged(said)
    bot.installation.clock.skip(60)
    await bot.sees(chat.direct(), "echo: two")


async def test_a_bad_token_names_its_fix(unstarted):
    key = "token" if "token" in unstarted.settings else "bot_token"
    unstarted.settings[key] += "x"
    await unstarted.installation.start()
    with pytest.raises(SetupError, match="does not accept"):
        await unstarted.installation.running


@pytest.mark.platforms("discord")
async def test_a_missing_intent_names_its_switch_and_stops_only_that_channel(
    unstarted, chat, caplog
):
    chat.content_intent = False
    unstarted.installation.tables["channels.web"] = {"port": 0}
    await unstarted.installation.start()
    while "Message Content Intent" not in caplog.text:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert not unstarted.installation.running.done()


async def test_quick_answers_all_arrive_under_the_platforms_limits(unstarted, chat):
    chat.rate_limits, unstarted.settings["pace"] = True, True
    await unstarted.start()
    for n in range(5):
        await unstarted.ask(chat.direct(), f"question {n}")
    assert len(chat.posts()) == 5


async def test_a_connection_that_goes_silent_is_replaced_and_loses_nothing(
    unstarted, chat, monkeypatch
):
    chat.heartbeat_seconds = 0.2
    monkeypatch.setattr("channels.discord.client.SILENCE_SECONDS", 1)
    monkeypatch.setattr("channels.slack.socket.SILENCE_SECONDS", 1)
    monkeypatch.setattr("channels.telegram.polling.POLL_SECONDS", 1)
    monkeypatch.setattr("channels.telegram.polling.POLL_MARGIN", 0.2)
    await unstarted.start()
    await unstarted.ask(chat.direct(), "one")
    await chat.until(lambda: chat.connected)
    chat.freeze_connection()
    assert await unstarted.ask(chat.direct(), "two")


async def test_a_dropped_connection_in_mid_turn_leaves_the_turn_alone(bot, chat):
    gate = await bot.hold(chat.direct())
    await chat.drop_connection()
    gate.set()
    await bot.sees(chat.direct(), "at last")
    assert len(bot.model.requests) == 1


async def test_a_damaged_session_says_so_and_stops_no_other(bot, chat):
    told = await bot.command(room := chat.direct(), "/status", "Session")
    await bot.settled()
    session = await bot.installation.core.harness.open(told.split("Session: ")[1].split()[0])
    await bot.installation.core.store.commit([Append(session.id, session.last_seq, [b"{"])])
    await bot.restart()
    await bot.command(room, "hello", "could not take that message")
    assert await bot.ask(chat.direct("teammate"), "hello")
