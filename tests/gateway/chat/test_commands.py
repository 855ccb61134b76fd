import asyncio

import pytest

from gateway.commands.table import COMMANDS
from turngate.messages import Usage
from turngate.testing.model import Reply

on_one = pytest.mark.platforms("telegram")  # for what no platform has a part in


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
    bot.model.script(Reply("half, final", chunks=2, gate=asyncio.Event(), gate_after=1))
    await chat.say(room, "go")
    await bot.previews(room, "half")
    await chat.say(room, "/stop")
    await bot.sees(room, "Stopped")
    await bot.settled()
    assert bot.texts(room) == ["Stopped."]


async def test_status_names_what_is_waited_for(bot, chat):
    await bot.propose(chat.direct())
    await chat.say(chat.direct(), "/status")
    status = await bot.sees(chat.direct(), "Waiting for approval: Run a command")
    assert str(bot.installation.workspace) in status.text


@on_one
@pytest.mark.parametrize(
    ("user", "typed", "reply"),
    [
        ("guest", "/help", "/whoami"),
        ("owner", "/start", "/run"),
        ("guest", "/run ls", "Guests cannot"),
        ("owner", "/stop", "Nothing is running"),
        ("owner", "/run", "Say what to run"),
        ("owner", "/mode", "The mode is default"),
        ("owner", "/model", "The model is openai sim"),
        ("owner", "/verbose loud", "Choose off or steps or full"),
        ("owner", "/undo", "nothing to undo"),
        ("owner", "/retry", "nothing to retry"),
        ("owner", "/export", "nothing to export"),
        ("owner", "/continue", "echo: Continue."),
        ("owner", "/new write a poem", "takes no text, so I did nothing"),
        ("owner", "/stauts", "Did you mean /status?"),
        ("owner", "/tmp is full", "echo: /tmp is full"),
    ],
)
async def test_every_command_gets_a_reply(bot, chat, user, typed, reply):
    await chat.say(chat.direct(user), typed)
    assert reply in (await bot.sees(chat.direct(user), "")).text


async def test_the_platforms_own_menu_works(bot, chat):
    await chat.command(chat.direct(), "run", "echo hi")
    assert (await bot.card(chat.direct())).code == [("sh", "echo hi")]
    if chat.name != "slack":  # whose commands are in the app's manifest
        assert await chat.until(lambda: chat.commands) == [*COMMANDS]


@on_one
async def test_undo_forgets_one_exchange_at_a_time(bot, chat):
    room = chat.direct()
    for text in ("one", "two", "three"):
        await bot.ask(room, text)
    for forgotten in ("“three”", "“two”"):
        await bot.command(room, "/undo", forgotten)
    await bot.ask(room, "four")
    assert await bot.heard(4) == ["one", "echo: one", "four"]


@on_one
async def test_retry_asks_again_without_the_old_answer(bot, chat):
    await bot.ask(room := chat.direct(), "one", "poor")
    await bot.command(room, "/fork", "copy")
    await bot.ask(room, "/retry", "better")
    assert await bot.heard(2) == ["one"]


@on_one
async def test_pause_holds_the_next_step_across_a_restart_until_continue(bot, chat):
    card = await bot.propose(room := chat.direct())
    await bot.command(room, "/pause", "Paused")
    await chat.press(card, "Allow")
    await bot.sees(room, "Allowed by")
    await bot.command(room, "and this", "I am paused")
    await bot.restart()
    await bot.command(room, "/undo", "I am busy")
    assert (bot.runs(), len(bot.model.requests)) == (0, 1)
    await bot.command(room, "/continue", "echo: and this")
    assert bot.runs() == 1


@on_one
async def test_a_chosen_model_keeps_the_history_and_outlasts_new(bot, chat):
    bot.installation.tables["providers.anthropic"] = bot.model.settings("anthropic")
    await bot.restart()
    await bot.ask(room := chat.direct(), "one")
    for typed in ("/model Other-1", "/new", "/model anthropic third", "/model default"):
        await bot.command(room, typed, "session" if typed == "/new" else "the model is")
        await bot.ask(room, f"after {typed}")
    assert [(request.model, len(request.messages)) for request in bot.model.requests] == [
        ("sim", 1),
        ("Other-1", 3),
        ("Other-1", 1),
        ("third", 3),
        ("sim", 5),
    ]
    assert "max_tokens" in bot.model.requests[3].body


@on_one
async def test_earlier_sessions_and_forks_can_be_resumed_after_a_restart(bot, chat):
    await bot.ask(room := chat.direct(), "apples")
    await bot.command(room, "/new", "new session")
    await bot.ask(room, "pears")
    await bot.command(room, "/fork", "copy")
    await bot.ask(room, "plums")
    listed = await bot.command(room, "/sessions", "goes back to one")
    assert listed.splitlines()[:2] == ["1. “pears” (2 messages)", "2. “apples” (2 messages)"]
    await bot.command(room, "/resume 2", "back in: “apples”")
    await bot.restart()
    await bot.ask(room, "more apples")
    await bot.command(room, "/resume 1", "back in: “plums”")
    await bot.ask(room, "more plums")
    assert (await bot.heard(4))[::2] == ["apples", "more apples"]
    assert (await bot.heard(5))[::2] == ["pears", "plums", "more plums"]
    await bot.command(chat.direct("teammate"), "/resume 1", "no earlier session")


async def test_export_sends_the_session_as_markdown(bot, chat):
    await chat.press(await bot.propose(room := chat.direct(), "echo made"), "Allow")
    await bot.sees(room, "echo: made")
    await bot.command(room, "/export", "4 messages")
    [transcript] = [data.decode() for post in chat.posts(room) for data in post.files.values()]
    assert transcript.startswith("## Person\n\ndo it\n\n## Agent")
    assert "Result (output):\n\n```\nmade\n```" in transcript


@on_one
async def test_usage_adds_up(bot, chat):
    for text in ("one", "two"):
        await bot.ask(chat.direct(), "go", Reply(text, usage=Usage(1000, 20, 250)))
    told = await bot.command(chat.direct(), "/usage", "Tokens")
    assert told == "Tokens this session: 2,000 in (25% cached), 40 out."
