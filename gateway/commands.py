"""What a person's message does to a session: carry out a command, or prompt the agent."""

import difflib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from gateway.text.literals import code, escape
from session import steps
from session.transaction import Transaction
from turngate.events import CommandReceived, InputReceived, NoticeGiven
from turngate.messages import ToolCall
from turngate.principals import Role

STALE_SECONDS = 24 * 3600  # the writer of an older message may no longer want it done

INVOCATION = re.compile(r"[/!]([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)
IN_BACKTICKS = re.compile(r"```(?:(?:ba|z)?sh\n)?(.+)```|`([^`]+)`", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Said:
    text: str
    role: Role
    speaker: str  # empty in a direct chat
    sent_at: float
    patience: float  # seconds for which a question about it stays open


@dataclass(frozen=True, slots=True)
class Command:
    summary: str
    act: Callable[[Transaction, Said, str], str | None]  # returns its reply
    needs: Role = Role.MEMBER


def interpret(tx: Transaction, said: Said) -> None:
    if reply := _interpret(tx, said):
        tx.add(NoticeGiven(reply))


def _interpret(tx: Transaction, said: Said) -> str | None:
    if not said.text:
        return "That message has no text that I can read. Write what you need, or `/help`."
    stale = tx.now - said.sent_at > STALE_SECONDS
    if invocation := INVOCATION.fullmatch(said.text):
        name, rest = invocation[1].lower(), invocation[2] or ""
        if command := COMMANDS.get(ALIASES.get(name, name)):
            if name != "run":  # which is stored as an input
                tx.add(CommandReceived(said.text))
            if said.role < command.needs:
                return f"Guests cannot use `/{name}`."
            if stale and name != "run":  # which asks in any case
                return f"I skipped `/{name}`, which was sent over a day ago."
            return command.act(tx, said, rest)
        # Anything else that begins with a slash, such as "/tmp is full", is for the agent.
        if close := difflib.get_close_matches(name, COMMANDS, n=1, cutoff=0.75):
            return f"There is no command `/{name}`. Did you mean `/{close[0]}`?"
    prompt = InputReceived(said.text, said.speaker, guest=said.role == Role.GUEST)
    if stale:
        steps.hold(tx, prompt, "This was sent over a day ago. Act on it now?", said.patience)
    else:
        steps.accept(tx, prompt)
    return None


def _new(tx: Transaction, *_: object) -> str:
    if not tx.state.idle:
        steps.stop(tx)
    tx.hand_over("fresh")
    return "This is a new session. I remember nothing from before."


def _stop(tx: Transaction, *_: object) -> str | None:
    if tx.state.idle:
        return "Nothing is running."
    steps.stop(tx)
    return None


def _run(tx: Transaction, said: Said, command: str) -> str | None:
    if quoted := IN_BACKTICKS.fullmatch(command):  # formatting, which a shell would take for code
        command = (quoted[1] or quoted[2]).strip()
    if not command:
        return "Say what to run, as in `/run ls -l`."
    call = ToolCall("", "shell", json.dumps({"command": command}, ensure_ascii=False))
    steps.accept(tx, InputReceived(said.text, said.speaker, call=call))
    return None


def _status(tx: Transaction, *_: object) -> str:
    state = tx.state
    agent = state.agent if state.turn else tx.agent
    if waiting := [one.request.title for one in state.approvals]:
        doing = f"Waiting for approval: {escape('; '.join(waiting))}"
    elif not state.turn:
        doing = "Idle"
    elif calls := state.turn.open_calls:
        doing = f"Running {code(calls[0].request.name)}"
    else:
        doing = "Waiting for the model"
    lines = [
        f"**{doing}**",
        f"Model: {code(f'{agent.provider} {agent.model}'.strip())}",
        f"Workspace: {code(agent.workspace)}",
        f"Session: {code(state.session_id)}",
        f"Messages: {state.context.length:,} remembered, {len(state.queue)} waiting",
        f"Tokens: {state.usage.input_tokens:,} in, {state.usage.output_tokens:,} out",
    ]
    return "\n".join(lines)


def _help(*_: object) -> str:
    lines = (f"- `/{name}` {command.summary}" for name, command in COMMANDS.items())
    return "\n".join(
        [
            "Write to me and I will answer. I ask before I run or change anything.",
            *lines,
            "\nEach also works with `!` in place of `/`, as in `!stop`. Use that form in Slack.",
        ]
    )


COMMANDS = {
    "new": Command("Start a new session, forgetting this one", _new),
    "stop": Command("Stop what I am doing, and drop what is waiting", _stop),
    "status": Command("Show what I am doing, and with which model", _status),
    "run": Command("Run a shell command, with approval and no model", _run),
    "help": Command("List the commands", _help, Role.GUEST),
}
ALIASES = {"start": "help"}  # what Telegram sends when a chat is first opened
