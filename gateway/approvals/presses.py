"""What a button does. Its id is all that it carries, so it works after any restart."""

import logging

from gateway import people
from gateway.approvals import cards, gate, newcomers
from gateway.core import Core
from gateway.text.speakers import clean
from session import index, steps
from session.history import NoSuchSession
from session.state import Approval
from session.transaction import Move, Origin, Transaction
from turngate.events import ApprovalSettled
from turngate.principals import GATEWAY, Principal, Role

UNKNOWN = "I have no record of this request."
NOT_YOURS = "You may not decide this."

log = logging.getLogger(__name__)


class Refused(Exception):
    """The presser lacks the right. The message is for them."""


async def press(core: Core, button_id: str, presser: Principal, note: str = "") -> str:
    """Returns what to tell the presser in private. A press that counts shows on the card."""
    presser = clean(presser)
    action, subject, detail, *_ = f"{button_id}::".split(":")
    origin = Origin(presser.issuer, button_id, presser)
    try:
        role = await people.role(core, presser, fresh=True)
        if role < (Role.OWNER if action == "pair" else Role.MEMBER):
            raise Refused(NOT_YOURS)
        if action == "always" and role < Role.OWNER:
            raise Refused("Only an owner may allow this for good.")
        if action == "pair":
            return await newcomers.decide(core, subject, detail, presser)
        if action == "stop":
            return await _stop(core, subject, detail, origin)
        return await _decide(core, subject, origin, action, detail or note)
    except Refused as refusal:
        log.warning("Refused a press by %s (%s): %s", presser.account, presser.name, refusal)
        await core.setup.audit.note("PressRefused", presser, f"{action} {subject}"[:100])
        return str(refusal)


async def _decide(core: Core, approval_id: str, origin: Origin, action: str, detail: str) -> str:
    ticket = await index.ticket(core.store, approval_id)
    if ticket and not ticket.decision:
        session = await core.harness.open(ticket.session_id)
        while approval := session.state.approval(approval_id):
            assert origin.principal
            if not (move := await _move(core, approval, origin.principal, action, detail)):
                return UNKNOWN
            if events := await session.submit(_if_unchanged(approval, move), origin):
                if events[0].principal != GATEWAY:
                    return ""
            elif session.state.approval(approval_id) == approval:
                return UNKNOWN
        ticket = await index.ticket(core.store, approval_id)
    if ticket and ticket.decision and ticket.decider:
        settled = ApprovalSettled(approval_id, ticket.decision)
        return f"Too late. {cards.outcome(settled, ticket.decider)}."
    return UNKNOWN


def _if_unchanged(approval: Approval, move: Move) -> Move:
    """Two people may press at once. The second must count the first."""
    return lambda tx: tx.state.approval(approval.request.approval_id) == approval and move(tx)


async def _move(
    core: Core, approval: Approval, who: Principal, action: str, detail: str
) -> Move | None:
    request = approval.request
    key, terms = request.approval_id, request.terms
    choices = {str(n): choice for n, choice in enumerate(request.choices)}
    match action:
        case "deny":
            return lambda tx: steps.decide(tx, key, "denied", detail)
        case "instead":
            return lambda tx: steps.deny_all(tx, key)
        case "choose" if detail in choices:
            return lambda tx: steps.decide(tx, key, "answered", choices[detail])
        case "allow" | "session" | "always" if not choices and (action == "allow" or terms.grants):
            if not await gate.may_allow(core, who, terms):
                raise Refused(NOT_YOURS)
            if missing := await gate.missing(core, (*approval.endorsers, who), terms):
                if missing == await gate.missing(core, approval.endorsers, terms):
                    raise Refused("You have allowed this already. Someone else must too.")
                return lambda tx: steps.endorse(tx, key, missing)
            if action == "allow":
                return lambda tx: steps.decide(tx, key, "allowed")
            return lambda tx: steps.decide(tx, key, "allowed", granted=action)
    return None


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
