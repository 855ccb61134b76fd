"""What a button does. Its id is all that it carries, so it works after any restart."""

import logging
from collections.abc import Callable

from gateway.core import Core
from session import index, steps
from session.history import NoSuchSession
from session.transaction import Origin, Transaction
from turngate.chat import Button
from turngate.events import ApprovalSettled, Decision
from turngate.principals import Principal, Role

UNKNOWN = "I have no record of this request."

log = logging.getLogger(__name__)


def _choose(tx: Transaction, approval_id: str, number: str) -> None:
    request = tx.state.approval(approval_id)
    for n, choice in enumerate(request.choices if request else ()):
        if str(n) == number:
            steps.decide(tx, approval_id, "answered", choice)


ACTIONS: dict[str, Callable[[Transaction, str, str], None]] = {
    "allow": lambda tx, approval_id, _: steps.decide(tx, approval_id, "allowed"),
    "deny": lambda tx, approval_id, _: steps.decide(tx, approval_id, "denied"),
    "instead": lambda tx, approval_id, _: steps.deny_all(tx, approval_id),
    "choose": _choose,
}


def card_buttons(approval_id: str) -> tuple[Button, ...]:
    allow = Button("Allow", f"allow:{approval_id}", "primary")
    return allow, Button("Deny", f"deny:{approval_id}", "danger")


def instead_button(approval_id: str) -> Button:
    return Button("Deny and do this instead", f"instead:{approval_id}")


def choice_buttons(approval_id: str, choices: tuple[str, ...]) -> tuple[Button, ...]:
    return tuple(Button(choice, f"choose:{approval_id}:{n}") for n, choice in enumerate(choices))


def stop_button(session_id: str, turn_id: str) -> Button:
    return Button("Stop", f"stop:{session_id}:{turn_id}")


def outcome(decision: Decision, decider: Principal, answer: str = "") -> str:
    return {
        "answered": f"💬 {decider.name} chose: {answer}"
        if answer
        else f"💬 {decider.name} answered",
        "allowed": f"✅ Allowed by {decider.name}",
        "denied": f"🚫 Denied by {decider.name}",
        "expired": "⌛ Expired with no decision",
        "cancelled": f"⏹ Stopped by {decider.name}",
    }[decision]


async def press(core: Core, button_id: str, presser: Principal) -> str:
    """Returns what to tell the presser in private. A press that counts shows on the card."""
    presser = core.clean(presser)
    if core.roles.of(presser) < Role.MEMBER:
        log.warning("Refused a press by %s user %s (%s)", presser.issuer, presser.id, presser.name)
        return "You may not decide this."
    action, subject, detail, *_ = f"{button_id}::".split(":")
    origin = Origin(presser.issuer, button_id, presser)
    if action == "stop":
        return await _stop(core, subject, detail, origin)
    return await _decide(core, action, subject, detail, origin)


async def _decide(core: Core, action: str, approval_id: str, detail: str, origin: Origin) -> str:
    ticket = await index.ticket(core.store, approval_id) if action in ACTIONS else None
    if ticket and not ticket.decision:

        def act(tx: Transaction) -> None:
            ACTIONS[action](tx, approval_id, detail)

        session = await core.harness.open(ticket.session_id)
        for event in await session.submit(act, origin):
            if isinstance(event.fact, ApprovalSettled) and event.principal == origin.principal:
                return ""
        ticket = await index.ticket(core.store, approval_id)
    if ticket and ticket.decision and ticket.decider:
        return f"Too late. {outcome(ticket.decision, ticket.decider)}."
    return UNKNOWN


async def _stop(core: Core, session_id: str, turn_id: str, origin: Origin) -> str:
    """An old button must not stop a later turn."""

    def stop(tx: Transaction) -> None:
        if tx.state.turn and tx.state.turn.id == turn_id:
            steps.stop(tx)

    try:
        session = await core.harness.open(session_id)
    except NoSuchSession:
        return UNKNOWN
    return "" if await session.submit(stop, origin) else "That has already ended."
