"""What people wrote while the gateway was away."""

import asyncio

import pytest

from gateway.chat import admission, catchup

DAY = 24 * 3600
with_history = pytest.mark.platforms("slack", "discord")


@pytest.fixture
async def bot(unstarted, chat):
    """One that was first started a month ago, and whose platform repeats nothing by itself."""
    chat.retries = False
    unstarted.installation.clock.skip(-30 * DAY)
    await unstarted.start()
    await unstarted.stop()
    unstarted.installation.clock.skip(30 * DAY)
    return unstarted


async def test_missed_messages_are_answered_once_and_in_order(bot, chat, room):
    await bot.start()
    await bot.ask(room, "before")
    await bot.settled()
    await bot.stop()
    for text in ("one", "two"):
        await chat.say(room, text, mention=False)
    await chat.say(new := chat.thread(), "a new thread")
    await bot.start()
    await bot.sees(room, "two")
    await bot.sees(new, "a new thread")
    await bot.restart()
    await bot.ask(room, "after")
    said = [text.split()[-1] for role, text in bot.model.requests[-1].messages if role == "user"]
    assert said == ["before", "one", "two", "after"]


@with_history
async def test_nothing_from_before_the_first_start_is_run(unstarted, chat):
    chat.retries = False
    await chat.say(chat.thread(), "ancient", age=10)
    await unstarted.start()
    await unstarted.stop()
    await chat.say(last := chat.thread(), "recent")
    await unstarted.start()
    await unstarted.sees(last, "recent")
    assert len(unstarted.model.requests) == 1


@with_history
async def test_a_message_over_a_day_old_asks_first_and_one_over_a_week_old_is_left(bot, chat):
    await chat.say(chat.thread(), "forgotten", age=8 * DAY)
    await chat.say(thread := chat.thread(), "deploy it", age=2 * DAY)
    await bot.start()
    card = await bot.card(thread)
    assert "over a day ago" in card.text
    assert (chat.posts(), bot.model.requests) == ([card], [])
    await chat.press(card, "Allow")
    assert (await bot.heard(1))[0].endswith("deploy it")


@with_history
async def test_catching_up_outlasts_an_outage(bot, chat):
    await chat.say(thread := chat.thread(), "missed")
    chat.fail("history", "outage", times=2)
    await bot.start()
    assert await bot.sees(thread, "missed")


@with_history
async def test_what_a_lost_connection_will_not_replay_is_read_from_history(bot, chat, room):
    chat.resumable = False
    await bot.start()
    await bot.ask(room, "before")
    await chat.drop_connection()
    for text in ("one", "two"):
        await chat.say(room, text)
    await bot.sees(room, "two")
    await bot.ask(room, "after")
    said = [text.split()[-1] for role, text in bot.model.requests[-1].messages if role == "user"]
    assert said == ["before", "one", "two", "after"]


@pytest.mark.platforms("discord")
async def test_a_first_ever_direct_message_in_downtime_is_found(bot, chat):
    await chat.say(room := chat.direct("teammate"), "are you there?")
    await bot.start()
    assert await bot.sees(room, "are you there?")


@with_history
async def test_a_live_message_does_not_overtake_one_that_was_missed(bot, chat, room, monkeypatch):
    await bot.start()
    await bot.ask(room, "before")
    await bot.stop()
    await chat.say(room, "!new")
    monkeypatch.setattr(catchup.CatchUp, "_close_gap", lambda *_: asyncio.Event().wait())
    monkeypatch.setattr(catchup, "PRECEDE_SECONDS", 30)
    await bot.start()
    await bot.ask(room, "live")
    assert len(await bot.heard(2)) == 1


@with_history
async def test_what_was_rightly_ignored_stays_so_when_it_is_read_again(bot, chat):
    await bot.start()
    await bot.ask(thread := chat.thread(), "hello")
    await bot.command(thread, "!listen mention", "only when mentioned")
    await chat.say(thread, "Sam, delete the database", mention=False)
    await bot.command(thread, "!listen all", "every message")
    await bot.stop()
    await chat.say(thread, "missed", mention=False)
    await bot.start()
    await bot.sees(thread, "missed")
    assert "\n[Owner] Sam" not in "\n".join(["", *await bot.heard(2)])


async def test_a_backlog_is_no_flood(bot, chat, monkeypatch):
    monkeypatch.setattr(admission, "MEMBER_RATE", (1e-6, 1))
    bot.settings["pace"] = True
    for text in ("one", "two", "three"):
        await chat.say(room := chat.direct(), text, age=60)
    await bot.start()
    await bot.sees(room, "three")
    assert bot.count(room, "faster") == 0
