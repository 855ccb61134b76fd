"""Commands that leave one session for another."""

import json

from gateway.commands.said import Invocation
from gateway.text.literals import escape, fenced, shorten
from session import history, steps
from session.state import State
from session.transaction import Transaction
from turngate.events import NoticeGiven
from turngate.messages import Message, ToolResult, UserMessage

LISTED = 10
NONE_YET = "There is no earlier session here. `/new` and `/fork` each leave one."


def new(tx: Transaction, _: Invocation) -> str:
    if tx.state.busy:
        steps.stop(tx)
    tx.prefer(paused=False)
    tx.hand_over("fresh")
    return "This is a new session. `/sessions` lists the earlier ones."


def fork(tx: Transaction, _: Invocation) -> str:
    if not tx.state.context.length:
        return "There is nothing to fork yet."
    tx.hand_over("fork")
    return "We are now in a copy of the session. `/resume 1` goes back to it as it was."


async def look_back(call: Invocation) -> list[State]:
    session = call.session
    return await history.earlier(call.core.store, session.id, LISTED) if session.last_seq else []


def listing(_: Transaction, call: Invocation) -> str:
    lines = [f"{n}. {_title(state)}" for n, state in enumerate(call.found, 1)]
    return "\n".join([*lines, "\n`/resume NUMBER` goes back to one."]) if lines else NONE_YET


def resume(tx: Transaction, call: Invocation) -> str:
    numbered = {str(n): state for n, state in enumerate(call.found, 1)}
    if not (earlier := numbered.get(call.argument.rstrip("."))):
        return f"Which one?\n\n{listing(tx, call)}" if numbered else NONE_YET
    tx.resume(earlier)
    return f"We are back in: {_title(earlier)}"


def export(tx: Transaction, _: Invocation) -> str | None:
    if not (messages := tx.state.context.messages()):
        return "There is nothing to export yet."
    transcript = "\n\n".join(part for message in messages for part in _written(message) if part)
    file = tx.attach(f"session-{tx.state.session_id[:8]}.md", f"{transcript}\n".encode())
    tx.add(NoticeGiven(f"This session has {len(messages):,} messages.", file))
    return None


def _title(state: State) -> str:
    asked = state.past[-1].inputs[0].fact.text if state.past else state.context.messages()[0].text
    return f"“{escape(shorten(asked, 60))}” ({state.context.length:,} messages)"


def _written(message: Message) -> list[str]:
    if isinstance(message, UserMessage):
        return ["## Person", message.text]
    if isinstance(message, ToolResult):
        return [f"Result ({message.status}):", fenced(message.text)]
    calls = (
        f"Call of {json.dumps(call.name)}:\n\n{fenced(call.arguments)}" for call in message.calls
    )
    return ["## Agent", message.text, *calls]
