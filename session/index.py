"""Records that spare us reading a log, committed with its events."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from session.codec import decode, encode
from session.state import State
from turngate.events import (
    ApprovalRequested,
    ApprovalSettled,
    Decision,
    Event,
    Fact,
    Grant,
    GrantsChanged,
)
from turngate.principals import Principal
from turngate.stores import Records, Write

UNFINISHED, APPROVALS, GRANTS = "unfinished", "approval", "grant"
ALWAYS = "always"


@dataclass(frozen=True, slots=True)
class Ticket:
    """Where an approval lives, and how it ended."""

    session_id: str
    decision: Decision | None = None
    decider: Principal | None = None


@dataclass(frozen=True, slots=True)
class Given:
    grant: Grant
    giver: Principal


def writes(before: State, after: State, events: Sequence[Event[Fact]]) -> Iterator[Write]:
    was, now = (None if state.idle else state.session_id for state in (before, after))
    if was and was != now:
        yield Write(UNFINISHED, was, None)
    if now and was != now:
        yield Write(UNFINISHED, now, b"")
    if before.line != after.line:
        yield from (Write(GRANTS, _grant_key(before.line, one), None) for one in before.grants)
    for event in events:
        match event.fact:
            case GrantsChanged(given, revoked, standing):
                scope = ALWAYS if standing else after.line
                yield from (Write(GRANTS, _grant_key(scope, one), None) for one in revoked)
                for one in given:
                    yield Write(GRANTS, _grant_key(scope, one), encode(Given(one, event.principal)))
            case ApprovalRequested(approval_id):
                yield Write(APPROVALS, approval_id, encode(Ticket(event.session_id)))
            case ApprovalSettled(approval_id, decision):
                settled = Ticket(event.session_id, decision, event.principal)
                yield Write(APPROVALS, approval_id, encode(settled))


async def unfinished(records: Records) -> list[str]:
    return list(await records.records(UNFINISHED))


async def ticket(records: Records, approval_id: str) -> Ticket | None:
    data = await records.record(APPROVALS, approval_id)
    return decode(Ticket, data) if data else None


async def grants(records: Records, scope: str = "") -> dict[str, Given]:
    """By key, "scope/id". The scope is ALWAYS or a line of sessions; with none, all are listed."""
    found = await records.records(GRANTS, scope and f"{scope}/")
    return {key: decode(Given, data) for key, data in found.items()}


def _grant_key(scope: str, grant: Grant) -> str:
    covered = encode((grant.tool, grant.kind, grant.pattern, grant.workspace))
    return f"{scope}/{hashlib.sha256(covered).hexdigest()[:16]}"
