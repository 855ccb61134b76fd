"""Reloading, budgets, the audit trail and secrets, as they work together."""

import asyncio
import json
import signal
from subprocess import PIPE

import pytest

from tests.support.gateway import write_toml
from turngate.blocks import SetupError
from turngate.messages import Usage
from turngate.testing.model import Reply
from turngate.tools import MASK

on_one = pytest.mark.platforms("telegram")
CANARY = "3f2b8c1e-9d4a-4f6b-a7c5-0e1d2c3b4a59"


@pytest.mark.parametrize("reconnects", [False, True])
async def test_a_reload_loses_no_message_and_no_running_turn(bot, chat, reconnects):
    await bot.ask(room := chat.direct(), "zero")
    gate = await bot.hold(room)
    bot.installation.tables["agent"]["model"] = "new"
    bot.settings["api_url"] += "/" * reconnects
    reloading = asyncio.create_task(bot.installation.reload())
    for text in ("one", "two", "three"):
        await chat.say(room, text)
        await asyncio.sleep(0)
    await reloading
    gate.set()
    await bot.sees(room, "echo: three")
    last = bot.model.requests[-1]
    said = [text for role, text in last.messages if role == "user"]
    assert (last.model, said) == ("new", ["zero", "slow", "one", "two", "three"])


@on_one
async def test_a_reload_takes_a_right_away_on_an_open_card_and_a_bad_one_changes_nothing(bot, chat):
    card = await bot.propose(chat.thread())
    bot.settings["allow"], bot.installation.tables["agent"]["modle"] = [], "x"
    with pytest.raises(SetupError, match="modle"):
        await bot.installation.reload()
    await bot.ask(chat.direct("teammate"), "still here")
    del bot.installation.tables["agent"]["modle"]
    await bot.installation.reload()
    await chat.press(card, "Allow", user="teammate")
    assert (await chat.until(lambda: chat.whispers))[0][1] == "You may not decide this."


@on_one
async def test_sighup_reloads(unstarted, chat):
    installation = unstarted.installation
    process = await installation.spawn(stderr=PIPE)
    await unstarted.ask(chat.direct(), "one")
    installation.tables["agent"]["model"] = "new"
    write_toml(installation.folder / "config.toml", installation.tables)
    process.send_signal(signal.SIGHUP)
    await asyncio.wait_for(process.stderr.readuntil(b"was reloaded"), 30)
    await unstarted.ask(chat.direct(), "two")
    assert [request.model for request in unstarted.model.requests] == ["sim", "new"]


@pytest.mark.parametrize("scope", ["session", "person", "day"])
@on_one
async def test_a_spent_budget_holds_the_model_until_an_owner_extends_it(unstarted, chat, scope):
    bot, room = unstarted, chat.direct("teammate")
    bot.installation.tables["budgets"] = {f"{scope}_tokens": 10_000}
    await bot.start()
    await bot.ask(room, "one", Reply("dear", usage=Usage(9000, 1000)))
    await bot.restart()
    await chat.say(room, "two")
    await chat.press(await bot.card(room, "Extend"), "Extend", user="teammate")
    await chat.until(lambda: chat.whispers)
    assert len(bot.model.requests) == 1
    await chat.press(await bot.card(chat.direct(), "Extend"), "Extend")
    await bot.sees(room, "echo: two")
    assert "20,000" in await bot.command(room, "/usage", "Tokens")


@on_one
async def test_a_turns_budget_that_is_not_extended_ends_that_turn_only(unstarted, chat):
    bot, room = unstarted, chat.direct()
    bot.installation.tables["budgets"] = {"turn_tokens": 10_000}
    await bot.start()
    bot.model.script(Reply(calls=[("glob", {"pattern": "*"})], usage=Usage(10_000, 1)))
    await chat.say(room, "one")
    await chat.press(await bot.card(room, "Extend"), "Stop here")
    await bot.sees(room, "not extended")
    assert await bot.ask(room, "two")


@on_one
async def test_the_audit_trail_has_who_asked_and_decided_but_no_conversation(unstarted, chat):
    bot = unstarted
    bot.installation.tables["audit"] = {"enabled": True}
    await bot.start()
    card = await bot.propose(thread := chat.thread(), "echo $((6 * 7))", user="teammate")
    await chat.press(card, "Allow", user="stranger")
    await chat.until(lambda: chat.whispers)
    await chat.press(card, "Allow")
    await bot.sees(thread, "echo: 42")
    while "ToolFinished" not in (shown := await bot.installation.cli("audit", "show", "--json")):
        pass
    entries = [json.dumps(json.loads(line)) for line in shown.splitlines()]
    for kind, who in {
        "CallJudged": "teammate",
        "PressRefused": "stranger",
        "ApprovalSettled": "owner",
    }.items():
        assert any(kind in entry and chat.user_id(who) in entry for entry in entries), shown
    assert ("6 * 7" in shown, "do it" in shown) == (True, False)
    assert "is intact" in await bot.installation.cli("audit", "verify")


@on_one
async def test_a_secret_from_the_vault_is_lent_to_one_call_and_shown_nowhere(unstarted, chat):
    bot, installation = unstarted, unstarted.installation
    await installation.cli("vault", "set", "deploy", text=f"{CANARY}\n")
    installation.tables["lend.DEPLOY_KEY"] = {"value": "${vault:deploy}"}
    installation.tables["rules"] = [{"action": "allow", "tool": "shell"}]
    await bot.start()
    command = {"command": 'echo "key $DEPLOY_KEY."'}
    bot.model.script(Reply(calls=[("shell", command)]))
    await bot.command(room := chat.direct(), "one", "echo: key .")
    bot.model.script(Reply(calls=[("shell", {**command, "secrets": ["DEPLOY_KEY"]})]))
    await chat.say(room, "two")
    await chat.press(card := await bot.card(room), "Allow")
    await bot.sees(room, f"echo: key {MASK}.")
    assert "DEPLOY_KEY" in card.text.splitlines()[0]
    await bot.stop()
    stored = b"".join(
        path.read_bytes() for path in installation.folder.rglob("*") if path.is_file()
    )
    assert CANARY not in f"{stored} {chat.posts()} {bot.model.requests}"


async def test_a_reload_with_a_token_that_is_refused_goes_back_to_the_old_config(bot, chat):
    await bot.ask(chat.direct(), "before")
    bot.settings["token" if "token" in bot.settings else "bot_token"] += "x"
    await bot.installation.reload()
    await bot.ask(chat.direct(), "after")
    assert not bot.installation.running.done()
