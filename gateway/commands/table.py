"""Every command. `/help` and each platform's own menu are made from this table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gateway.commands import access, choices, control, reports, schedules, sessions
from gateway.commands.said import Invocation
from session.transaction import Transaction
from turngate.chat import CommandSpec
from turngate.principals import Role


@dataclass(frozen=True, slots=True)
class Command:
    summary: str
    act: Callable[[Transaction, Invocation], str | None]  # returns its reply, in Markdown
    argument: str = ""
    needs: Role = Role.MEMBER
    when_idle: bool = False
    ahead: Callable[[Invocation], Awaitable[object]] | None = None  # for what `act` cannot wait for


def _found(_: Transaction, call: Invocation) -> str:
    return str(call.found)


def _help(_: Transaction, call: Invocation) -> str:
    lines = (
        f"- `{f'/{name} {command.argument.upper()}'.strip()}` {command.summary}"
        for name, command in COMMANDS.items()
        if call.said.role >= command.needs
    )
    return "\n".join(
        [
            "Write to me and I will answer. I ask before I run or change anything.",
            *lines,
            "\nEach also works with `!` in place of `/`, as in `!help`. Use that form in Slack.",
        ]
    )


COMMANDS = {
    "new": Command("Start a new session", sessions.new),
    "stop": Command("Stop what I am doing, and drop what is waiting", control.stop),
    "status": Command("Show what I am doing, and with which model", reports.status),
    "run": Command("Run a shell command, with approval and no model", control.run, "command"),
    "retry": Command("Answer the last message again", control.retry, when_idle=True),
    "undo": Command("Forget the last exchange", control.undo, when_idle=True),
    "pause": Command("Wait after the present step", control.pause),
    "continue": Command("Go on after a pause or a halt", control.go_on),
    "model": Command("Show or change the model", choices.model, "name"),
    "mode": Command("Show or change the mode", choices.mode, "name"),
    "verbose": Command("How much progress to show: off, steps or full", choices.verbose, "level"),
    "listen": Command("What I answer here: all or mention", choices.listen, "to"),
    "usage": Command("Show the tokens that this session has used", reports.usage),
    "fork": Command("Go on in a copy, and keep this session", sessions.fork, when_idle=True),
    "sessions": Command(
        "List the earlier sessions here", sessions.listing, ahead=sessions.look_back
    ),
    "resume": Command(
        "Go back to an earlier session",
        sessions.resume,
        "number",
        when_idle=True,
        ahead=sessions.look_back,
    ),
    "export": Command("Send this session as a file", sessions.export),
    "approvals": Command("Send me the cards that wait for me", _found, ahead=access.approvals),
    "grants": Command("List what is allowed without asking", _found, ahead=access.grants),
    "revoke": Command("End a grant, or a person's pairing", _found, "id", ahead=access.revoke),
    "schedules": Command(
        "List what is scheduled here, or cancel one", _found, "cancel", ahead=schedules.manage
    ),
    "pair": Command("Admit someone by their code", _found, "code", Role.OWNER, ahead=access.pair),
    "whoami": Command("Show your id and role, and this place's id", reports.whoami, "", Role.GUEST),
    "help": Command("List the commands", _help, needs=Role.GUEST),
}
ALIASES = {"start": "help"}  # what Telegram sends when a chat is first opened
MENU = tuple(CommandSpec(name, one.summary, one.argument) for name, one in COMMANDS.items())
