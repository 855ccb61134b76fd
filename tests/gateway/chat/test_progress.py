import asyncio
import os

import pytest

from gateway.chat import progress
from gateway.chat.courier import LONG_WORK
from turngate.testing.model import Reply


@pytest.fixture(autouse=True)
def impatient(chat, monkeypatch):
    for name, seconds in {"RECEIPT_DELAY": 0, "PROGRESS_DELAY": 0, "TICK": 0.01}.items():
        monkeypatch.setattr(progress, name, seconds)


def looks(count):
    return [Reply(calls=[("glob", {"pattern": f"step{n}"})]) for n in range(count)]


async def test_work_shows_a_sign_and_one_silent_message_and_both_go_away(bot, chat, room):
    gate = await bot.hold(room)
    await chat.until(lambda: chat.working(room))
    report = await bot.card(room, "Stop")
    assert (report.text, report.silent, report.pings) == (
        "⏳ Thinking",
        chat.name != "slack",
        set(),
    )
    await chat.say(room, "and this")
    await bot.sees(room, "Messages waiting: 1")
    gate.set()
    await bot.sees(room, "and this")
    await bot.settled()
    assert report.deleted
    assert len(chat.posts(room)) == 2
    assert chat.name != "slack" or not chat.working(room)  # elsewhere the sign lapses by itself


async def test_the_stop_button_ends_the_command_and_only_its_own_turn(bot, chat):
    os.mkfifo(pipe := bot.installation.workspace / "pipe")
    await chat.press(await bot.propose(room := chat.direct(), "sleep 600 > pipe"), "Allow")
    with await asyncio.to_thread(pipe.open) as held:
        report = await bot.sees(room, "⏳ shell sleep 600")
        await chat.press(report, "Stop")
        assert await asyncio.to_thread(held.read) == ""
    await bot.sees(room, "Stopped.")
    await bot.hold(room)
    await bot.command(room, "/status", "Waiting for the model")
    if chat.name == "telegram":  # whose queue can hold a press on a message that is gone
        await chat.press(report, "Stop")
        assert "already ended" in (await chat.until(lambda: chat.whispers))[0][1]


async def test_many_steps_and_a_limited_edit_still_make_one_progress_message(bot, chat):
    gate = asyncio.Event()
    bot.model.script(Reply(calls=[("glob", {"pattern": "*"})], gate=gate), *looks(39))
    bot.model.script(Reply("finished", gate=(last := asyncio.Event())))
    await chat.say(room := chat.direct(), "go")
    report = await bot.card(room, "Stop")
    chat.fail("edit", "rate_limit")
    gate.set()
    await bot.sees(room, "Tool calls done: 40")
    assert chat.posts(room) == [report]
    last.set()
    await bot.sees(room, "finished")


async def test_verbose_full_leaves_the_list_of_calls_up(bot, chat):
    await bot.command(room := chat.direct(), "/verbose full", "each tool call")
    bot.model.script(*looks(2), Reply("finished", gate=(gate := asyncio.Event())))
    await chat.say(room, "go")
    report = await bot.sees(room, "✓ glob step1")
    gate.set()
    await bot.settled()
    assert (report.text, report.buttons) == ("✓ glob step0\n✓ glob step1", {})


async def test_verbose_off_shows_only_the_sign(bot, chat):
    await bot.command(room := chat.direct(), "/verbose off", "no progress")
    gate = await bot.hold(room)
    await chat.until(lambda: chat.working(room))
    await bot.command(room, "/status", "Waiting")
    gate.set()
    await bot.settled()
    assert not any(post.offered for post in chat._posts.values())


async def test_a_restart_takes_down_the_signs_of_a_turn_that_has_ended(bot, chat):
    await bot.hold(room := chat.thread())
    report = await bot.card(room, "Stop")
    await bot.command(room, "/status", "Waiting")
    await bot.restart()
    await bot.settled()
    assert report.deleted
    assert chat.name != "slack" or not chat.working(room)


async def test_the_answer_to_long_work_is_a_new_message_that_mentions_the_asker(bot, chat):
    gate = asyncio.Event()
    bot.model.script(Reply("half, final", chunks=2, gate=gate, gate_after=1))
    await chat.say(room := chat.thread(), "go", user="teammate")
    await bot.previews(room, "half")
    bot.installation.clock.skip(LONG_WORK + 1)
    gate.set()
    await bot.settled()
    [answer] = chat.posts(room)
    assert (answer.edits, answer.pings) == (0, {chat.user_id("teammate")})


@pytest.mark.platforms("telegram", "slack")
async def test_the_platforms_own_stop_button_works(unstarted, chat):
    chat.is_agent = True
    await unstarted.start()
    room = chat.direct() if chat.name == "telegram" else chat.thread()
    unstarted.model.script(Reply("half, final", chunks=2, gate=asyncio.Event(), gate_after=1))
    await chat.say(room, "go")
    await unstarted.previews(room, "half")
    await chat.until(lambda: chat.name == "telegram" or chat.working(room))
    await chat.stop_generating(room)
    await unstarted.settled()
    assert unstarted.texts(room) == ["Stopped."]
