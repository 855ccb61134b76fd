"""Too much comes in, or must go out."""

import asyncio

import pytest

from gateway import presenter
from gateway.chat import admission
from gateway.chat.channel import BUDGETS
from session import steps
from turngate.chat import Budget
from turngate.testing.model import Reply


async def test_each_message_past_the_queues_depth_is_refused_visibly(bot, chat, monkeypatch):
    monkeypatch.setattr(steps, "MAX_WAITING", 5)
    gate = await bot.hold(room := chat.direct())
    for n in range(8):
        await chat.say(room, f"m{n}")
    await chat.until(lambda: bot.count(room, "did not take") == 3)
    gate.set()
    assert (await bot.heard(2))[2:] == [f"m{n}" for n in range(5)]


async def test_a_flood_gets_one_refusal_and_stop_still_works(unstarted, chat, monkeypatch):
    monkeypatch.setattr(admission, "MEMBER_RATE", (1e-6, 2))
    monkeypatch.setattr(admission, "WARNING_SECONDS", 1e6)
    bot, unstarted.settings["pace"] = unstarted, True
    await bot.start()
    await bot.hold(room := chat.direct())
    for n in range(20):
        await chat.say(room, f"m{n}")
    await bot.command(room, "/stop", "dropped: 1.")
    assert bot.count(room, "faster than I take") == 1
    await bot.ask(chat.direct("teammate"), "unaffected")


async def test_fifty_streams_at_once_under_real_limits_lose_no_answer_or_card(unstarted, chat):
    bot, chat.rate_limits, unstarted.settings["pace"] = unstarted, True, True
    users = [f"user{n}" for n in range(50)]
    bot.settings["allow"] = [*map(chat.user_id, users)]

    def respond(request):
        user = request.messages[0][1]
        calls = [("shell", {"command": "true"})] * user.endswith("0")
        return Reply(f"{'word ' * 40}for {user}.", calls=calls, chunks=20, pace=0.05)

    bot.model.respond = respond
    await bot.start()
    for user in users:
        await chat.say(chat.direct(user), user)
    for user in users:
        await bot.sees(chat.direct(user), f"for {user}.")
    await asyncio.gather(*(bot.card(chat.direct(user)) for user in users[::10]))
    assert [bot.count(chat.direct(user), "word") for user in users] == [40] * 50


async def test_a_stalled_model_costs_one_message_and_not_the_next(unstarted, chat, monkeypatch):
    monkeypatch.setattr("session.drivers.MAX_TRIES", 1)
    unstarted.installation.tables["providers.openai"]["stall_timeout"] = 1
    await unstarted.start()
    await unstarted.hold(room := chat.direct())
    await unstarted.ask(room, "second")
    assert "said nothing" in unstarted.texts(room)[0]


async def test_an_event_that_can_never_be_shown_says_so_and_holds_up_nothing(
    bot, chat, monkeypatch
):
    parse = presenter.parse
    monkeypatch.setattr(presenter, "parse", lambda text: 1 / 0 if "poison" in text else parse(text))
    await chat.say(room := chat.direct(), "poison")
    await bot.sees(room, "could not be shown")
    assert await bot.ask(room, "fine")


@pytest.mark.platforms("telegram")
async def test_a_budget_of_logins_is_counted_across_restarts(bot):
    logins = Budget("logins", 1 / 3600, 2)
    for _ in range(2):
        await bot.installation.handles["telegram"].spend(logins)
        await bot.restart()
    third = asyncio.create_task(bot.installation.handles["telegram"].spend(logins))
    await bot.ask(bot.chat.direct(), "meanwhile")
    assert not third.done()
    bot.installation.clock.skip(3600)
    await third
    assert await bot.installation.core.store.records(BUDGETS)
