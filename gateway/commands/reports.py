"""Commands that only tell."""

from gateway.commands.said import Invocation
from gateway.routes import places
from gateway.text.literals import code, escape
from session.state import State
from session.transaction import Transaction


def activity(state: State) -> str:
    """Plain text."""
    if waiting := [one.request for one in state.approvals]:
        awaited = "an answer" if waiting[0].choices else "approval"
        return f"Waiting for {awaited}: {'; '.join(one.title for one in waiting)}"
    if state.turn and state.turn.request:
        return "Waiting for the model"
    if running := [call for call in state.turn.calls if call.starts] if state.turn else []:
        return f"Running {running[-1].request.name}"
    if state.preferences.paused:
        return "Paused"
    return "Getting ready" if state.busy else "Idle"


def status(tx: Transaction, _: Invocation) -> str:
    state = tx.state
    agent = state.agent if state.turn else tx.agent
    lines = [
        f"**{escape(activity(state))}**",
        *([f"Agent: {code(agent.name)}"] if agent.name else []),
        f"Model: {code(f'{agent.provider} {agent.model}'.strip())}",
        f"Workspace: {code(agent.workspace)}",
        f"Session: {code(state.session_id)}",
        f"Messages: {state.context.length:,} remembered, {len(state.queue)} waiting",
    ]
    return "\n".join(lines)


def usage(tx: Transaction, call: Invocation) -> str:
    used = tx.state.usage
    cached = f" ({used.cached_tokens / used.input_tokens:.0%} cached)" if used.input_tokens else ""
    tokens = f"Tokens this session: {used.input_tokens:,} in{cached}, {used.output_tokens:,} out."
    budgets = call.core.setup.spending.describe(tx.state, call.said.message.sender)
    return "\n".join([tokens, *map(escape, budgets)])


def whoami(_: Transaction, call: Invocation) -> str:
    message = call.said.message
    here = " in ".join(map(code, places(message.sender.issuer, message.address)))
    role = call.said.role.name.lower()
    return f"You are {code(message.sender.account)}, and your role is {role}.\nThis is {here}."
