import asyncio

import pytest

from turngate.testing.model import Reply


@pytest.mark.parametrize("typed", ["/run echo hi", "!run `echo hi`", "!RUN ```sh\necho hi\n```"])
async def test_run_asks_and_needs_no_model(bot, chat, typed):
    await chat.say(thread := chat.thread(), typed)
    card = await bot.card(thread)
    assert card.code == [("sh", "echo hi")]
    await chat.press(card, "Allow")
    await chat.until(lambda: len(chat.posts(thread)) == 2)
    assert chat.posts(thread)[1].code == [("", "hi")]
    assert not bot.model.requests


async def test_new_forgets_and_closes_open_cards(bot, chat, room):
    card = await bot.propose(room)
    await chat.say(room, "!new")
    await bot.sees(room, "new session")
    await bot.ask(room, "again")
    assert (len(await bot.heard(2)), card.buttons) == (1, {})


async def test_stop_ends_a_stream_and_leaves_no_preview(bot, chat, room):
    bot.model.script(Reply("one two", chunks=2, gate=asyncio.Event(), gate_after=1))
    await chat.say(room, "go")
    await bot.sees(room, "one")
    await chat.say(room, "/stop")
    await bot.sees(room, "Stopped")
    await bot.settled()
    assert bot.texts(room) == ["Stopped."]


async def test_status_names_what_is_waited_for(bot, chat):
    await bot.propose(chat.direct())
    await chat.say(chat.direct(), "/status")
    status = await bot.sees(chat.direct(), "Waiting for approval: Run a command")
    assert str(bot.installation.workspace) in status.text


@pytest.mark.platforms("telegram")
@pytest.mark.parametrize(
    ("user", "typed", "reply"),
    [
        ("guest", "/help", "/run"),
        ("owner", "/start", "/run"),
        ("guest", "/run ls", "Guests cannot"),
        ("owner", "/stop", "Nothing is running"),
        ("owner", "/run", "Say what to run"),
        ("owner", "/stauts", "Did you mean /status?"),
        ("owner", "/tmp is full", "echo: /tmp is full"),
    ],
)
async def test_every_command_gets_a_reply(bot, chat, user, typed, reply):
    await chat.say(chat.direct(user), typed)
    assert reply in (await bot.sees(chat.direct(user), "")).text
