"""Rules, grants, several approvers, and typed decisions."""

import re

import pytest

from tests.support.programs import require
from turngate.testing.model import Reply

on_one = pytest.mark.platforms("telegram")
SOON = {"age": -1}  # Telegram rounds a message's time down to the second


def shell(*commands):
    return Reply(calls=[("shell", {"command": command}) for command in commands])


def code_of(card):
    return re.search(r"approve (\w{4})", card.text)[1]


async def ruled(bot, *rules):
    bot.installation.tables["rules"] = list(rules)
    for name in ("owner", "teammate"):
        account = f"{bot.chat.name}:{bot.chat.user_id(name)}"
        bot.installation.tables[f"people.{name}"] = {"accounts": [account]}
    await bot.installation.reload()


@on_one
async def test_a_card_says_what_where_for_whom_and_why(bot, chat):
    card = await bot.propose(chat.direct(), "git status")
    assert card.text.splitlines()[:7] == [
        *("Run a command", "", "git status", ""),
        "For: Owner",
        f"In: {bot.installation.workspace} (not sandboxed)",
        "Asks because: it may change things",
    ]
    assert re.search("Session or Always would cover: .*git status", card.text)


@on_one
async def test_an_allowed_script_runs_unasked_and_no_other_does(bot, chat):
    script = bot.installation.workspace / "report.sh"
    script.write_text("echo reported")
    script.chmod(0o755)
    await ruled(bot, {"action": "allow", "tool": "shell", "command": "./report.sh"})
    bot.model.script(shell("./report.sh"))
    await bot.command(room := chat.direct(), "go", "echo: reported")
    assert await bot.propose(room, "./report.sh; ./other.sh")


@on_one
async def test_a_deny_rule_names_itself_to_the_model_and_on_the_command_line(bot, chat):
    await ruled(bot, {"action": "deny", "tool": "shell", "command": "rm", "people": "teammate"})
    bot.model.script(shell("env 'r'm x"))
    told = await bot.command(chat.direct("teammate"), "go", "Not run")
    assert "config.toml: rule 1" in told
    explain = ("permissions", "explain", "shell", "rm x", "--as")
    assert re.match("deny: .*rule 1", await bot.installation.cli(*explain, "teammate"))
    assert (await bot.installation.cli(*explain, "owner")).startswith("ask: it may change")


@on_one
async def test_a_search_passes_over_what_a_rule_denies(bot, chat):
    for name in ("open.txt", "closed.txt"):
        (bot.installation.workspace / name).write_text("needle")
    await ruled(bot, {"action": "deny", "tool": "read", "path": "closed.txt"})
    bot.model.script(Reply(calls=[("grep", {"pattern": "needle"})]))
    assert await bot.command(chat.direct(), "go", "echo:") == "echo: open.txt:1:needle"


@on_one
async def test_nobody_borrows_anothers_rights_by_joining_their_turn(bot, chat):
    await ruled(bot, {"action": "allow", "tool": "shell", "people": "owner"})
    gate = await bot.hold(thread := chat.thread(), reply="first")
    await chat.say(thread, "look around")
    await chat.say(thread, "and run this", user="teammate")
    await bot.command(thread, "/status", "2 waiting")
    bot.model.script(shell("echo ran >> runs"))
    gate.set()
    await bot.card(thread)
    assert bot.runs() == 0


async def test_allow_for_session_covers_its_pattern_in_that_session_only(bot, chat):
    await chat.press(await bot.propose(room := chat.direct(), "ls -a"), "Allow for session")
    await bot.sees(room, "echo: .")
    await bot.restart()
    bot.model.script(shell("ls -l"))
    await bot.command(room, "again", "echo: total")
    await chat.press(await bot.propose(room, "ls; touch x"), "Deny")
    await bot.sees(room, "echo: Not run")
    assert await bot.propose(chat.direct("teammate"), "ls")
    await bot.command(room, "/new", "new session")
    assert await bot.propose(room, "ls")
    assert "no grants" in await bot.installation.cli("permissions", "grants")


@on_one
@pytest.mark.parametrize("from_chat", [True, False])
async def test_always_is_for_owners_and_can_be_revoked(bot, chat, from_chat):
    card = await bot.propose(room := chat.direct("teammate"), "pwd")
    await chat.press(card, "Always", user="teammate")
    assert "Only an owner" in (await chat.until(lambda: chat.whispers))[0][1]
    await chat.press(card, "Always")
    await bot.sees(room, "Allowed for good by Owner")
    await bot.sees(room, "echo: /")
    bot.model.script(shell("pwd"))
    await bot.command(other := chat.direct(), "go", "echo: /")
    [grant] = re.findall(r"• (\w{6}) ", await bot.command(other, "/grants", "ends one"))
    if from_chat:
        await bot.command(other, f"/revoke {grant}", "Revoked")
    else:
        assert grant in await bot.installation.cli("permissions", "grants")
        assert "Revoked" in await bot.installation.cli("permissions", "revoke", grant)
    assert await bot.propose(other, "pwd")


async def test_two_named_approvers_are_mentioned_and_must_both_allow(bot, chat):
    bot.settings["allow"].append(chat.user_id("third"))
    both = {"approvers": ["owner", "teammate"], "count": 2}
    await ruled(bot, {"action": "ask", "tool": "shell", **both})
    card = await bot.propose(thread := chat.thread(), user="third")
    assert card.pings == {chat.user_id(name) for name in ("third", "owner", "teammate")}
    assert [*card.buttons] == ["Allow", "Deny"]
    await chat.press(card, "Allow")
    await bot.sees(thread, "1 more must")
    await bot.restart()
    for user in ("third", "owner"):
        await chat.press(card, "Allow", user=user)
    await chat.until(lambda: len(chat.whispers) == 2)
    assert bot.runs() == 0
    await chat.press(await bot.card(chat.direct("teammate")), "Allow", user="teammate")
    await bot.sees(thread, "echo:")
    assert bot.runs() == 1


async def test_typed_approvals_decide_two_cards_in_a_row_and_never_reach_the_model(bot, chat):
    bot.model.script(shell("echo ran >> runs"), shell("echo ran >> runs; echo second"))
    await chat.say(room := chat.direct(), "go")
    await bot.card(room)
    await bot.command(room, "/status", "Waiting for approval")
    said = await chat.say(room, "Approve", **SOON)
    second = await bot.sees(room, "echo second")
    await chat.redeliver(said)
    await bot.command(room, "/status", "Waiting for approval")
    assert bot.runs() == 1
    await chat.say(room, f"approve {code_of(second)}")
    await bot.sees(room, "echo: second")
    assert "pprove" not in str([request.messages for request in bot.model.requests])


async def test_a_typed_denial_passes_its_note_to_the_model(bot, chat):
    await bot.propose(room := chat.direct())
    await bot.command(room, "/status", "Waiting for approval")
    await bot.command(
        room, "deny, use the staging server", "and said: use the staging server", **SOON
    )
    assert bot.runs() == 0


async def test_a_typed_word_that_could_mean_another_card_decides_nothing(bot, chat):
    await bot.propose(room := chat.direct())
    await bot.command(room, "approve", "cannot be sure", age=30)  # written before the card
    await bot.command(room, "approve zzzz", "No open card")
    await bot.command(room, "/stop", "Stopped.")
    bot.model.script(shell("echo ran >> runs", "echo other"))
    await chat.say(room, "two at once")
    other = await bot.sees(room, "echo other")
    await bot.command(room, "approve", "cannot be sure", **SOON)
    if chat.name != "slack":  # which has no replies
        await bot.command(room, "approve", "Allowed by", reply_to=other)
        assert other.buttons == {}
    assert bot.runs() == 0


@on_one
async def test_a_guest_cannot_type_consent(bot, chat):
    await bot.propose(room := chat.direct("guest"))
    await bot.command(room, "approve", "You may not decide", **SOON)
    assert bot.runs() == 0


@on_one
async def test_three_denials_halt_the_turn(bot, chat):
    bot.model.script(*(shell(f"echo {n}") for n in range(4)))
    await chat.say(room := chat.direct(), "go")
    for n in range(3):
        await chat.press(await bot.sees(room, f"echo {n}"), "Deny")
    await bot.sees(room, "after 3 denials")
    assert len(bot.model.requests) == 3


async def test_a_card_that_the_platform_rejects_allows_nothing_and_status_shows_the_wait(bot, chat):
    chat.fail("post", "forbidden")
    bot.model.script(shell("echo ran >> runs"))
    await chat.say(room := chat.direct(), "go")
    await chat.until(lambda: not chat._faults["post"])
    await bot.restart()
    await bot.command(room, "/status", "Waiting for approval")
    assert (bot.runs(), len([post for post in chat.posts(room) if post.buttons])) == (0, 1)


@on_one
async def test_nobody_retries_anothers_turn_with_their_own_rights(bot, chat):
    await bot.ask(thread := chat.thread(), "theirs", user="teammate")
    await bot.command(thread, "/retry", "not yours alone")
    assert len(bot.model.requests) == 1


@on_one
async def test_an_old_run_command_is_skipped_whatever_the_rules_allow(bot, chat):
    await ruled(bot, {"action": "allow", "tool": "shell"})
    await bot.command(chat.direct(), "/run echo ran >> runs", "I skipped /run", age=3 * 24 * 3600)
    assert bot.runs() == 0


@on_one
async def test_consent_to_a_sandboxed_command_is_none_to_an_unsandboxed_one(bot, chat):
    require("bwrap")
    bot.installation.tables["isolation"] = {"kind": "bubblewrap"}
    await bot.installation.reload()
    card = await bot.propose(room := chat.direct())
    del bot.installation.tables["isolation"]
    await bot.installation.reload()
    await chat.press(card, "Allow")
    again = await bot.sees(room, "(not sandboxed)")
    assert ("Allow" in again.buttons, bot.runs()) == (True, 0)


@on_one
async def test_a_tool_that_the_config_takes_away_does_not_run_in_an_open_turn(bot, chat):
    card = await bot.propose(room := chat.direct())
    bot.installation.tables["agent"]["tools"] = ["read"]
    bot.installation.tables["agents.other"] = {"tools": ["shell"]}
    await bot.installation.reload()
    await chat.press(card, "Allow")
    await bot.sees(room, 'no tool "shell"')
    assert bot.runs() == 0


@on_one
async def test_a_secret_in_a_calls_arguments_is_neither_run_nor_stored(bot, chat):
    bot.model.script(shell(f"echo {bot.model.api_key} >> runs"))
    await bot.command(chat.direct(), "go", "a secret that you cannot see")
    assert bot.model.api_key not in f"{bot.model.requests} {chat.posts()}"


@on_one
async def test_any_two_owners_can_be_required(bot, chat):
    bot.settings["owners"].append(chat.user_id("teammate"))
    await ruled(bot, {"action": "ask", "tool": "shell", "approvers": "owners", "count": 2})
    card = await bot.propose(thread := chat.thread())
    for user in ("owner", "teammate"):
        await chat.press(card, "Allow", user=user)
    await bot.sees(thread, "echo:")
    assert bot.runs() == 1
