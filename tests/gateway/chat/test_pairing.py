"""Who gets in."""

import asyncio
import re

import pytest

from gateway.chat.door import MAX_GUESSES
from permissions.pairing import CODE_SECONDS, MAX_REQUESTS


async def knock(bot, user="stranger"):
    await bot.chat.say(room := bot.chat.direct(user), "secret plan")
    return re.search(r"code: (\w+)", (await bot.sees(room, "Give an owner")).text)[1]


async def owner_code(bot):
    while not (found := re.findall(r"within an hour: (\w+)", str(bot.installation.announced))):  # noqa: ASYNC110
        await asyncio.sleep(0.005)
    return found[-1]


@pytest.fixture
async def ownerless(unstarted):
    del unstarted.settings["owners"]
    await unstarted.start()
    return unstarted


async def test_a_stranger_gets_one_code_and_an_owner_admits_them_with_a_button(bot, chat):
    code = await knock(bot)
    await chat.say(room := chat.direct("stranger"), "let me in")
    card = await bot.card(chat.direct(), "Admit")
    assert code in card.text
    await chat.press(card, "Admit", user="teammate")
    await chat.until(lambda: chat.whispers)
    await chat.press(card, "Admit")
    await bot.sees(room, "You are admitted")
    await bot.sees(chat.direct(), "Allowed by")
    await bot.ask(room, "hello")
    assert (await bot.heard(1), bot.count(room, "Give an owner")) == (["hello"], 1)


async def test_the_command_line_admits_and_revokes_at_once_even_on_an_open_card(bot, chat):
    code, account = await knock(bot), f"{chat.name}:{chat.user_id('stranger')}"
    assert account in await bot.installation.cli("pair")
    assert "admitted as member" in await bot.installation.cli("pair", code.lower())
    card = await bot.propose(thread := chat.thread(), user="stranger")
    await bot.installation.cli("pair", "--revoke", account)
    await chat.press(card, "Allow", user="stranger")
    await chat.until(lambda: chat.whispers)
    await chat.press(card, "Allow")
    await bot.sees(thread, "no longer admitted")
    assert bot.runs() == 0


@pytest.mark.platforms("telegram")
async def test_a_code_expires_and_a_crowd_of_strangers_is_bounded(bot, chat):
    codes = [await knock(bot, f"user{n}") for n in range(MAX_REQUESTS)]
    await chat.say(late := chat.direct("late"), "hello")
    await bot.command(chat.direct(), f"/pair {codes[0]}x", "Nobody has that code")
    assert chat.posts(late) == []
    bot.installation.clock.skip(CODE_SECONDS + 1)
    await bot.command(chat.direct(), f"/pair {codes[0]}", "Nobody has that code")


@pytest.mark.platforms("telegram")
async def test_an_owner_pairs_a_guest_and_turns_them_away_from_chat(bot, chat):
    code, account = await knock(bot), f"telegram:{chat.user_id('stranger')}"
    await bot.command(chat.direct("teammate"), f"/pair {code}", "Members cannot")
    await bot.command(chat.direct(), f"/pair {code} guest", "They are admitted")
    await bot.command(chat.direct("stranger"), "/whoami", "your role is guest")
    await bot.command(chat.direct("teammate"), f"/revoke {account}", "Only an owner")
    await bot.command(chat.direct(), f"/revoke {account}", "no longer admitted")
    await bot.command(chat.direct("stranger"), "/whoami", "Give an owner")


async def test_the_first_owner_comes_in_by_the_hosts_code_which_works_once(ownerless, chat):
    bot, code = ownerless, await owner_code(ownerless)
    await bot.command(
        chat.direct(), f"/start {code}" if chat.name == "telegram" else code, "my owner"
    )
    await bot.command(chat.direct("stranger"), code, "Give an owner")
    await bot.restart()
    card = await bot.propose(thread := chat.thread())
    await chat.press(card, "Allow", user="stranger")
    await chat.until(lambda: chat.whispers)
    await chat.press(card, "Allow")
    await bot.sees(thread, "echo:")
    assert code not in str(bot.model.requests)
    assert str(bot.installation.announced).count("To become the owner") == 1


@pytest.mark.platforms("telegram")
async def test_guesses_at_the_hosts_code_are_limited(ownerless, chat):
    code = await owner_code(ownerless)
    assert f"https://t.me/turngate_bot?start={code}" in ownerless.installation.announced[-1]
    for guess in ["A" * len(code)] * MAX_GUESSES + [code]:
        await chat.say(chat.direct("stranger"), guess)
    await ownerless.command(chat.direct(), code, "my owner")
    assert ownerless.count(chat.direct("stranger"), "my owner") == 0


@pytest.mark.platforms("slack", "discord")
async def test_a_role_or_user_group_admits_its_members_while_they_are_in_it(unstarted, chat):
    bot, chat.group = unstarted, {"colleague"}
    bot.settings["allow"] = [f"{'role' if chat.name == 'discord' else 'group'}:{chat.group_id}"]
    await bot.start()
    await chat.say(chat.thread(), "secret plan", user="stranger")
    card = await bot.propose(chat.thread(), user="colleague")
    chat.group.clear()
    bot.installation.clock.skip(2)
    await chat.press(card, "Allow", user="colleague")
    await chat.until(lambda: chat.whispers)
    assert (bot.runs(), len(bot.model.requests)) == (0, 1)


@pytest.mark.platforms("telegram")
async def test_the_hosts_code_ends_when_the_config_names_an_owner(ownerless, chat):
    code = await owner_code(ownerless)
    ownerless.settings["owners"] = [chat.user_id("owner")]
    await ownerless.installation.reload()
    assert "Give an owner" in await ownerless.command(chat.direct("stranger"), code, "owner")


@pytest.mark.platforms("telegram")
async def test_a_leftover_code_cannot_demote_the_first_owner(ownerless, chat):
    leftover = await knock(ownerless, "owner")
    await ownerless.command(chat.direct(), await owner_code(ownerless), "my owner")
    assert "Nobody has that code" in await ownerless.installation.cli("pair", leftover)


@pytest.mark.platforms("telegram")
@pytest.mark.parametrize("from_chat", [True, False])
async def test_revoking_one_account_revokes_the_person_and_stops_their_copies(bot, chat, from_chat):
    accounts = [f"telegram:{chat.user_id(name)}" for name in ("phone", "laptop")]
    for name in ("phone", "laptop"):
        await bot.command(chat.direct(), f"/pair {await knock(bot, name)}", "They are admitted")
    tables = bot.installation.tables
    tables |= {"people.ada": {"accounts": accounts}, "approvals": {"notify": ["ada", "owners"]}}
    await bot.installation.reload()
    if from_chat:
        await bot.command(chat.direct(), f"/revoke {accounts[0]}", "no longer admitted")
    else:
        bot.settings["token"] = "${env:NOT_IN_THIS_SHELL}"
        assert "no longer" in await bot.installation.cli("pair", "--revoke", accounts[0])
    await bot.propose(chat.direct("teammate"))
    await bot.card(chat.direct())
    await bot.command(chat.direct("phone"), "/whoami", "Give an owner")
    assert bot.count(chat.direct("phone"), "Run a command") == 0


@pytest.mark.platforms("telegram")
async def test_a_bare_approve_beside_a_strangers_request_decides_nothing(bot, chat):
    await bot.propose(room := chat.direct())
    await knock(bot)
    await bot.card(room, "Admit")
    await bot.command(room, "approve", "cannot be sure", age=-1)
    assert bot.runs() == 0
