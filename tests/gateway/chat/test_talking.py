import asyncio

import pytest

from turngate.testing.model import Reply
from turngate.tools import MASK


async def test_the_second_request_holds_the_first_exchange(bot, room):
    await bot.ask(room, "one", "first")
    await bot.ask(room, "two", "second", mention=False)
    first, answer, second = await bot.heard(2)
    assert (first[-3:], answer, second[-3:]) == ("one", "first", "two")
    assert bot.texts(room) == ["first", "second"]


async def test_an_answer_that_arrives_whole_is_one_call(bot, chat):
    post = await bot.ask(chat.direct(), "hi", "hello")
    await bot.settled()
    assert (post.edits, post.previews_links, post.pings) == (0, False, set())


async def test_a_streamed_answer_shows_early_and_ends_as_one_message(bot, chat, room):
    gate = asyncio.Event()
    bot.model.script(Reply("first half, second half", chunks=2, gate=gate, gate_after=1))
    await chat.say(room, "go")
    await bot.previews(room, "first half")
    gate.set()
    await bot.sees(room, "second half")
    await bot.settled()
    assert bot.texts(room) == ["first half, second half"]


async def test_text_reaches_the_model_as_it_was_typed(bot, chat):
    typed = "a < b && c > d &amp; https://example.com/?a=1&b=2 🎉"
    await bot.ask(chat.direct(), typed, "ok")
    assert await bot.heard(1) == [typed]


async def test_strangers_and_bots_are_not_heard(bot, chat, caplog):
    thread = chat.thread()
    await chat.say(chat.thread(), "secret plan", user="stranger")
    await chat.say(chat.thread(), "secret plan", bot=True)
    await bot.ask(thread, "hello")
    await bot.settled()
    assert len(bot.model.requests) == len(chat.posts()) == 1
    assert chat.user_id("stranger") in caplog.text


async def test_with_no_lists_nobody_is_admitted_until_an_owner_is_named(unstarted, chat):
    for key in ("owners", "allow", "guests"):
        del unstarted.settings[key]
    await unstarted.start()
    said = await chat.say(chat.direct(), "hello")
    await chat.until(lambda: chat.acknowledged(said))
    await unstarted.stop()
    assert not unstarted.model.requests
    await unstarted.installation.start(owners=[(chat.name, chat.user_id("owner"))])
    await chat.until(lambda: chat.connected)
    await unstarted.ask(chat.direct(), "now")


async def test_talk_in_a_shared_room_needs_a_mention(bot, chat):
    await chat.say(chat.lobby(), "@everyone <!channel> lunch?", mention=False)
    await chat.say(chat.thread(), "unrelated", mention=False)
    await bot.ask(chat.thread(), "hello")
    await bot.settled()
    assert len(bot.model.requests) == 1


async def test_conversations_are_separate_and_do_not_wait_for_each_other(bot, chat):
    slow, rooms = chat.thread(), [chat.thread(), chat.direct(), chat.direct("teammate")]
    bot.model.script(Reply("at last", gate=(gate := asyncio.Event())))
    await chat.say(slow, "slow")
    await bot.heard(1)
    await asyncio.gather(*(bot.ask(room, f"question {n}") for n, room in enumerate(rooms)))
    gate.set()
    await bot.sees(slow, "at last")
    assert [len(request.messages) for request in bot.model.requests] == [1] * 4
    assert [len(bot.texts(room)) for room in (slow, *rooms)] == [1] * 4


async def test_no_model_text_pings_anyone(bot, chat):
    other = chat.user_id("teammate")
    text = (
        f"@everyone @here <!channel> <!here> <@{other}> <@&1> @teammate `<!channel>`"
        f" [you](tg://user?id={other}) **@teammate** [@teammate](https://example.com) end"
    )
    await chat.say(thread := chat.thread(), text)
    bot.model.script(Reply(text, chunks=40))
    assert not (await bot.sees(thread, " end")).pings


async def test_a_long_code_block_is_split_and_each_part_keeps_its_language(bot, chat, room):
    lines = [f"x_{n} = y * 2 < z  # 🚀" for n in range(600)]
    code = "\n".join(lines)
    bot.model.script(Reply(f"Before\n\n```python\n{code}\n```\n\nAfter"))
    await chat.say(room, "go")
    await bot.sees(room, "After")
    blocks = [block for post in chat.posts(room) for block in post.code]
    assert {language for language, _ in blocks} == {"python"}
    assert len(blocks) > 1
    assert "\n".join(text for _, text in blocks) == code


async def test_a_model_failure_says_what_to_do_and_the_next_turn_works(bot, chat):
    bot.model.script(Reply(status=401, message=f"bad key {bot.model.api_key}"))
    await chat.say(chat.direct(), "one")
    post = await bot.sees(chat.direct(), "OPENAI_API_KEY")
    assert bot.model.api_key not in post.text
    await bot.ask(chat.direct(), "two")


async def test_a_secret_that_a_person_pastes_is_masked(bot, chat):
    await bot.ask(chat.direct(), f"my key is {bot.model.api_key}", "ok")
    assert await bot.heard(1) == [f"my key is {MASK}"]


@pytest.mark.platforms("telegram")
async def test_the_anthropic_provider_does_the_whole_job(unstarted, chat):
    unstarted.installation.use_model(unstarted.model, "anthropic")
    await unstarted.start()
    await chat.press(await unstarted.propose(chat.direct(), "echo made"), "Allow")
    assert await unstarted.sees(chat.direct(), "echo: made")
