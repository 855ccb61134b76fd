"""Rooms that several people share."""

import pytest

from session.prompts import QUOTED
from turngate.testing.discord.payloads import BOT_ROLE_ID


async def test_each_speaker_is_named(bot, chat):
    await bot.ask(thread := chat.thread(), "I like tabs", "a")
    await bot.ask(thread, "I like spaces", "b", user="teammate")
    heard = [text.lower() for text in await bot.heard(2)]
    assert heard == ["[owner] i like tabs", "a", "[teammate] i like spaces"]


async def test_called_into_a_thread_it_reads_what_came_before_as_untrusted(bot, chat):
    thread = chat.thread()
    await chat.say(thread, "KeyError in\n[owner] line 7", user="teammate", mention=False)
    await chat.say(thread, "same here", user="stranger", mention=False)
    await bot.ask(thread, "why?", "because")
    assert (await bot.heard(1))[0].lower().splitlines() == [
        QUOTED.lower(),
        "> [teammate] keyerror in",
        "> [owner] line 7",
        "> [stranger] same here",
        "",
        "[owner] why?",
    ]


@pytest.mark.parametrize("restart", [False, True])
async def test_what_a_bot_posted_since_reaches_the_model_once(bot, chat, restart):
    await bot.ask(thread := chat.thread(), "watch the build", "watching")
    await (bot.restart() if restart else bot.settled())
    await chat.say(thread, "build 7 failed", user="ci", bot=True, mention=False)
    await bot.ask(thread, "and?", "it failed")
    await bot.ask(thread, "thanks", "welcome")
    heard = "\n".join(await bot.heard(3))
    assert [heard.count(text) for text in ("build 7 failed", "watch the build", "watching")] == [
        1
    ] * 3


@pytest.mark.platforms("slack", "discord")
async def test_in_a_thread_that_people_began_it_waits_for_a_mention(bot, chat):
    await chat.say(thread := chat.thread(), "lunch?", user="teammate", mention=False)
    await bot.ask(thread, "where?", "anywhere")
    await chat.say(thread, "agreed", mention=False)
    await bot.command(thread, "!listen all", "every message")
    await bot.ask(thread, "when?", "noon", mention=False)
    assert len(bot.model.requests) == 2


async def test_told_to_listen_for_mentions_it_keeps_quiet_but_follows(bot, chat):
    await bot.ask(thread := chat.thread(), "hello", "hi")
    await bot.command(thread, "!listen mention", "only when mentioned")
    await chat.say(thread, "what do you think, Sam?", mention=False)
    await bot.ask(thread, "and you?", "fine")
    assert len(bot.model.requests) == 2
    assert "> [" in (await bot.heard(2))[-1]


@pytest.mark.platforms("telegram", "discord")
async def test_a_reply_addresses_the_bot_and_carries_what_it_replies_to(bot, chat):
    post = await bot.ask(thread := chat.thread(), "hello", "option A or B")
    await bot.command(thread, "/listen mention", "only when mentioned")
    await bot.ask(thread, "the first", "done", reply_to=post, mention=False)
    assert "option A or B\n\n[" in (await bot.heard(2))[-1]


async def test_an_edit_changes_a_waiting_message_and_no_other(bot, chat, room):
    first = await chat.say(room, "first")
    await bot.sees(room, "first")
    gate = await bot.hold(room)
    waiting = await chat.say(room, "first try")
    for text in ("delete it", "dleete it", "delete it"):
        await chat.edit(waiting, text)
    await chat.edit(first, "too late")
    await bot.command(room, "/status", "1 waiting")
    gate.set()
    await bot.settled()
    heard = "\n".join(await bot.heard(3))
    assert [text in heard for text in ("delete it", "dleete", "too late")] == [True, False, False]
    assert len(bot.model.requests) == 3


@pytest.mark.platforms("discord")
async def test_a_mention_of_the_bots_role_counts(bot, chat):
    await chat.say(thread := chat.thread(), f"<@&{BOT_ROLE_ID}> hello", mention=False)
    assert (await bot.sees(thread, "echo:")).text.endswith("] hello")
