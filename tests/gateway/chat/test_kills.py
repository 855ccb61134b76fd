"""The real process, under kill -9."""

import asyncio
import os

import pytest

from tests.support.gateway import PATIENCE
from turngate.testing.model import Reply

POSTING = {"sendMessage", "chat.postMessage", "create_message"}


@pytest.fixture
async def bot(unstarted):
    await unstarted.start(killable=True)
    return unstarted


async def test_yesterdays_button_still_works(bot, chat, room):
    card = await bot.propose(room, "echo ran >> runs; echo finished")
    await chat.say(room, "/status")
    await bot.sees(room, "Waiting for approval")  # by now the card's id is stored
    await bot.restart(killable=True)
    await chat.press(card, "Allow")
    await bot.sees(room, "echo: finished")
    assert (bot.runs(), card.buttons) == (1, {})
    assert len([post for post in chat.posts(room) if post.offered]) == 1


async def test_a_preview_becomes_the_answer_after_a_kill(bot, chat, room):
    bot.model.script(
        Reply("half, final", chunks=2, gate=asyncio.Event(), gate_after=1), Reply("whole")
    )
    await chat.say(room, "go")
    await bot.previews(room, "half")
    await chat.say(room, "/status")
    await bot.sees(room, "Waiting for the model")
    await bot.restart(killable=True)
    await bot.sees(room, "whole")
    assert bot.count(room, "half") == 0


@pytest.mark.platforms("slack", "discord")
async def test_a_preview_that_was_never_recorded_is_found_and_reused(bot, chat, room):
    chat.fail("post", "hang")
    bot.model.script(
        Reply("half, final", chunks=2, gate=asyncio.Event(), gate_after=1), Reply("whole")
    )
    await chat.say(room, "go")
    await bot.previews(room, "half")
    await bot.restart(killable=True)
    await bot.sees(room, "whole")
    assert bot.texts(room) == ["whole"]


async def test_a_stored_answer_is_delivered_with_no_new_model_call(bot, chat):
    chat.fail("post", "outage", times=None)
    await chat.say(chat.direct(), "go")
    await chat.until(lambda: chat.calls.keys() & POSTING)
    await bot.stop()
    chat.recover()
    await bot.start()
    await bot.settled()
    assert (bot.count(chat.direct(), "echo: go"), len(bot.model.requests)) == (1, 1)


async def test_a_kill_just_after_a_post_repeats_it_only_on_telegram_and_says_so(bot, chat, room):
    chat.remember_nonces = False
    await bot.ask(room, "one", "first")
    chat.fail("post", "hang")
    await bot.ask(room, "two", "second")
    for _ in range(2):
        await bot.restart()
        await bot.settled()
    marked = ["second\n\n(possible repeat)"] if chat.name == "telegram" else []
    assert bot.texts(room) == ["first", "second", *marked]


async def test_a_running_command_dies_with_the_gateway_and_is_not_run_again(bot, chat):
    os.mkfifo(pipe := bot.installation.workspace / "pipe")
    card = await bot.propose(chat.direct(), "echo ran >> runs; sleep 600 > pipe")
    await chat.press(card, "Allow")
    async with asyncio.timeout(PATIENCE):
        with await asyncio.to_thread(pipe.open) as held:
            await bot.restart(killable=True)
            assert await asyncio.to_thread(held.read) == ""  # its writer is gone
    await bot.sees(chat.direct(), "⚠️")
    assert "unknown" in (await bot.heard(2))[-1]
    assert bot.runs() == 1


async def test_sigterm_lets_the_answer_out_and_exits_cleanly(bot, chat):
    bot.model.script(Reply("goodbye", gate=(gate := asyncio.Event())))
    await chat.say(chat.direct(), "go")
    await bot.heard(1)
    bot.installation.process.terminate()
    gate.set()
    assert await bot.installation.process.wait() == 0
    await bot.start()
    await bot.settled()
    assert bot.texts(chat.direct()) == ["goodbye"]
