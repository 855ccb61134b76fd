from turngate.testing.model import Reply

QUESTION = Reply(calls=[("ask_user", {"question": "Which?", "choices": [*"ABCDEFGHI", "Allow"]})])


async def test_a_choice_is_the_tools_result_even_after_a_restart(bot, chat, room):
    bot.model.script(QUESTION)
    await chat.say(room, "go")
    card = await bot.card(room, "B")
    await bot.command(room, "/status", "Waiting for an answer: Which?")
    await bot.restart()
    await chat.press(card, "B")
    await bot.sees(room, "echo: They chose: B")
    assert (card.buttons, card.text[-8:]) == ({}, "chose: B")


async def test_a_written_answer_will_do(bot, chat):
    bot.model.script(QUESTION)
    await chat.say(room := chat.direct(), "go")
    card = await bot.card(room, "B")
    await bot.ask(room, "none of those")
    assert "wrote a message instead" in (await bot.heard(2))[-2]
    assert card.buttons == {}


async def test_a_guests_written_answer_reaches_the_turn_that_asked(bot, chat):
    bot.model.script(QUESTION)
    await chat.say(room := chat.direct("guest"), "go")
    await bot.card(room, "B")
    await bot.ask(room, "none of those")
    assert (await bot.heard(2))[-1] == "none of those"
