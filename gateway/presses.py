"""What a button does. Its id is all that it carries, so it works after any restart."""

import logging

from gateway.core import Core
from session import index, steps
from session.transaction import Origin, Transaction
from turngate.chat import Button
from turngate.events import ApprovalSettled, Decision
from turngate.principals import Principal, Role

log = logging.getLogger(__name__)

ACTIONS = {
    "allow": lambda tx, approval_id: steps.decide(tx, approval_id, "allowed"),
    "deny": lambda tx, approval_id: steps.decide(tx, approval_id, "denied"),
    "instead": steps.deny_all,
}


def card_buttons(approval_id: str) -> tuple[Button, ...]:
    allow = Button("Allow", f"allow:{approval_id}", "primary")
    return allow, Button("Deny", f"deny:{approval_id}", "danger")


def instead_button(approval_id: str) -> Button:
    return Button("Deny and do this instead", f"instead:{approval_id}")


def outcome(decision: Decision, decider: Principal) -> str:
    return {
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
    action, _, approval_id = button_id.partition(":")
    ticket = await index.ticket(core.store, approval_id) if action in ACTIONS else None
    if ticket and not ticket.decision:

        def act(tx: Transaction) -> None:
            ACTIONS[action](tx, approval_id)

        session = await core.harness.open(ticket.session_id)
        for event in await session.submit(act, Origin(presser.issuer, button_id, presser)):
            if isinstance(event.fact, ApprovalSettled) and event.principal == presser:
                return ""
        ticket = await index.ticket(core.store, approval_id)
    if ticket and ticket.decision and ticket.decider:
        return f"Too late. {outcome(ticket.decision, ticket.decider)}."
    return "I have no record of this request."
