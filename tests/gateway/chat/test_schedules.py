import asyncio
from datetime import UTC, datetime

import pytest

from gateway.schedules import book, service
from turngate.testing.model import Reply

DAY = 86_400
telegram = pytest.mark.platforms("telegram")


def later(bot, seconds):
    return f"{datetime.fromtimestamp(bot.installation.clock.now() + seconds, UTC):%Y-%m-%d %H:%M}"


def account(bot, user="owner"):
    return f"{bot.chat.name}:{bot.chat.user_id(user)}"


def daily(bot, **settings):
    table = {"cron": "0 9 * * *", "to": account(bot), "prompt": "water the plants"}
    bot.installation.tables["schedules.plants"] = table | settings


async def propose(bot, room, user="owner", **times):
    arguments = {"action": "create", "prompt": "water the plants", **times}
    bot.model.script(Reply(calls=[("schedule", arguments)]))
    await bot.chat.say(room, "remind me", user=user)
    return await bot.card(room)


async def make(bot, room, user="owner", **times):
    await bot.chat.press(await propose(bot, room, user, **times), "Allow")
    await bot.sees(room, "Made the schedule")
    await bot.settled()


async def stored(bot):
    return await book.listing(bot.installation.core.store)


async def until_none_is_due(bot):
    async with asyncio.timeout(30):
        now = bot.installation.clock.now()
        while any(one.due and one.due <= now for one in await stored(bot)):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    await bot.settled()


async def test_a_reminder_is_answered_once_where_it_was_made(bot, chat, model):
    room = chat.thread()
    await make(bot, room, at=later(bot, 3600))
    model.script(Reply("Time to water."))
    bot.installation.clock.skip(3600)
    await bot.sees(room, "Time to water.")
    assert (await bot.heard(3))[-1].endswith("water the plants")
    assert "shell" in model.requests[-1].tools
    assert await stored(bot) == []


@telegram
async def test_consent_outlasts_the_firing_that_the_card_showed(bot, chat):
    room = chat.direct()
    card = await propose(bot, room, cron="0 9 * * *", timezone="Asia/Tokyo")
    for shown in ("water the plants", "0 9 * * *", "Asia/Tokyo", "first run on", "09:00 JST"):
        assert shown in card.text
    bot.installation.clock.skip(DAY)
    await chat.press(card, "Allow")
    await bot.sees(room, "Made the schedule")


@telegram
async def test_the_model_learns_the_time_and_its_mistakes_with_no_card(bot, chat, model):
    calls = [{"action": "list"}, {"action": "create", "prompt": "x", "at": "2001-01-01 09:00"}]
    await bot.ask(chat.direct(), "hi", Reply(calls=[("schedule", one) for one in calls]), "Done.")
    listed, refused = (await bot.heard(2))[-2:]
    assert "It is now" in listed
    assert "not in the future" in refused


@telegram
async def test_downtime_is_caught_up_once(unstarted, model):
    bot = unstarted
    daily(bot)
    await bot.start()
    await bot.stop()
    bot.installation.clock.skip(3 * DAY)
    for _ in range(2):
        await bot.restart()
        await until_none_is_due(bot)
    assert bot.count(bot.chat.direct(), "water the plants") == 1
    assert [request.tools for request in model.requests] == [[]]
    del bot.installation.tables["schedules.plants"]
    await bot.installation.reload()
    assert await stored(bot) == []


@telegram
async def test_a_firing_cut_off_by_a_kill_is_finished_and_not_repeated(unstarted, chat, model):
    bot = unstarted
    daily(bot)
    bot.installation.clock.skip(-3 * DAY)
    await bot.start()
    model.script(Reply("lost", gate=asyncio.Event()), Reply("Time to water."))
    await bot.restart(killable=True)
    await bot.heard(1)
    bot.installation.clock.skip(3 * DAY)
    await bot.restart()
    await bot.sees(chat.direct(), "Time to water.")
    await bot.settled()
    assert [len(request.messages) for request in model.requests] == [1, 1]


@telegram
async def test_firings_do_not_pile_up_behind_a_stuck_turn(unstarted, model, caplog):
    bot, gate = unstarted, asyncio.Event()
    daily(bot, cron="0 * * * *", **{"as": account(bot)})
    await bot.start()
    model.script(Reply("at last", gate=gate))
    bot.installation.clock.skip(3600)
    await bot.heard(1)
    for _ in range(3):
        bot.installation.clock.skip(3600)
        await bot.command(bot.chat.direct(), "/status", "0 waiting")
    assert "its last turn has not ended" in caplog.text
    gate.set()
    await bot.settled()
    bot.installation.clock.skip(service.RETRY_SECONDS)
    await until_none_is_due(bot)
    assert len(model.requests) == 2


@telegram
async def test_the_schedule_of_someone_turned_away_does_not_run(bot, chat, model):
    await make(bot, chat.thread(), "teammate", cron="0 9 * * *")
    bot.settings["allow"] = []
    await bot.installation.reload()
    bot.installation.clock.skip(DAY)
    await until_none_is_due(bot)
    assert len(model.requests) == 2


@telegram
async def test_a_reminder_for_a_deleted_topic_falls_back_to_the_direct_chat(bot, chat, model):
    await make(bot, room := chat.direct_topic(), at=later(bot, 3600))
    chat.delete_topic(room)
    model.script(Reply("Time to water."))
    bot.installation.clock.skip(3600)
    await until_none_is_due(bot)
    assert bot.count(chat.direct(), "Time to water.") == 1


@telegram
async def test_only_its_maker_or_an_owner_cancels_one_and_only_where_it_answers(bot, chat):
    await make(bot, room := chat.thread(), cron="0 9 * * *")
    [one] = await stored(bot)
    cancel = f"/schedules cancel {one.name}"
    assert one.name in await bot.command(room, "/schedules", "water the plants")
    await bot.command(chat.direct(), cancel, "no schedule")
    await bot.command(room, cancel, "only its maker", user="teammate")
    await bot.command(room, cancel, "Cancelled")
    assert await stored(bot) == []


@telegram
async def test_a_running_gateway_finds_what_the_command_line_adds(unstarted, monkeypatch):
    monkeypatch.setattr(service, "POLL_SECONDS", 0.05)
    bot, cli = unstarted, unstarted.installation.cli
    await bot.start()
    options = ("--cron", "0 9 * * *", "--to", account(bot), "--as", account(bot))
    assert "Added plants" in await cli("schedules", "add", "Plants", "water them", *options)
    bot.installation.clock.skip(DAY)
    await bot.sees(bot.chat.direct(), "water them")
    assert "Removed plants" in await cli("schedules", "remove", "plants")
    assert await stored(bot) == []
