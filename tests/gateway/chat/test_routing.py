"""A turn that began in one place is approved from another."""

import pytest

from turngate.testing.telegram import TelegramSimulator

pytestmark = pytest.mark.platforms("slack", "discord")


@pytest.fixture
async def phone(unstarted, chat):
    """Ada is the chat's owner, and is admitted on Telegram only by being linked to that."""
    async with TelegramSimulator() as phone:
        tables = unstarted.installation.tables
        tables["channels.telegram"] = {**phone.settings(), "pace": False}
        accounts = [f"{one.name}:{one.user_id('owner')}" for one in (chat, phone)]
        tables["people.ada"] = {"accounts": accounts}
        tables["approvals"] = {"notify": accounts[1]}
        yield phone
        await unstarted.installation.stop()
    assert not phone.violations


def cards(phone):
    return [post for post in phone.posts(phone.direct()) if post.offered]


async def test_the_first_decision_settles_every_copy_even_after_a_restart(unstarted, chat, phone):
    bot = unstarted
    await bot.start()
    card = await bot.propose(thread := chat.thread(), user="teammate")
    [copy] = await phone.until(lambda: cards(phone))
    assert (copy.code, f"on {chat.name}" in copy.text) == (card.code, True)
    await bot.restart()
    await phone.press(copy, "Allow")
    await bot.sees(thread, "echo:")
    await phone.until(lambda: not copy.buttons)
    assert (bot.runs(), card.buttons, cards(phone)) == (1, {}, [copy])
    assert "echo:" not in str(phone.posts())


async def test_a_copy_can_wait_and_one_reminder_precedes_expiry(unstarted, chat, phone):
    bot, clock = unstarted, unstarted.installation.clock
    bot.installation.tables["approvals"]["notify_after_minutes"] = 10
    await bot.start()
    await bot.propose(thread := chat.thread())
    await bot.command(thread, "/status", "Waiting for approval")
    assert cards(phone) == []
    clock.skip(600)
    [copy] = await phone.until(lambda: cards(phone))
    clock.skip(66 * 3600)
    await bot.sees(thread, "expires in 6 hours")
    await phone.until(lambda: "expires in 6 hours" in str(phone.posts()))
    await bot.restart()
    clock.skip(6 * 3600)
    await phone.until(lambda: "Expired" in copy.text)
    assert bot.count(thread, "expires in") == 1


async def test_a_copy_is_closed_when_its_session_is_left(unstarted, chat, phone):
    await unstarted.start()
    await unstarted.propose(thread := chat.thread())
    [copy] = await phone.until(lambda: cards(phone))
    await chat.say(thread, "!new")
    assert await phone.until(lambda: "Stopped by" in copy.text)


async def test_approvals_sends_me_what_waits_for_me_and_nobody_elses(unstarted, chat, phone):
    bot = unstarted
    del bot.installation.tables["approvals"]
    await bot.start()
    await bot.propose(room := chat.direct())
    await bot.command(chat.direct("teammate"), "!approvals", "Nothing is waiting for you")
    await phone.say(phone.direct(), "/approvals")
    await phone.until(lambda: cards(phone) and "Waiting for you: 1" in str(phone.posts()))
    await phone.say(phone.direct(), "approve", age=-1)
    await bot.sees(room, "echo:")
    assert bot.runs() == 1


async def test_a_copy_waits_for_a_channel_that_is_reconnecting(unstarted, chat, phone):
    await unstarted.start()
    mailbox = unstarted.installation.core.mailboxes.pop("telegram")
    await unstarted.propose(chat.thread())
    unstarted.installation.core.mailboxes["telegram"] = mailbox
    assert await phone.until(lambda: cards(phone))
