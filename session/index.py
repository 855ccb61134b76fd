"""Records that find a session without reading its log. They are committed with its events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from session.codec import decode, encode
from session.state import State
from turngate.events import ApprovalRequested, ApprovalSettled, Decision, Event, Fact
from turngate.principals import Principal
from turngate.stores import Records, Write

UNFINISHED, APPROVALS = "unfinished", "approval"


@dataclass(frozen=True, slots=True)
class Ticket:
    """Where an approval lives, and how it ended."""

    session_id: str
    decision: Decision | None = None
    decider: Principal | None = None


def writes(before: State, after: State, events: Sequence[Event[Fact]]) -> Iterator[Write]:
    was, now = (None if state.idle else state.session_id for state in (before, after))
    if was and was != now:
        yield Write(UNFINISHED, was, None)
    if now and was != now:
        yield Write(UNFINISHED, now, b"")
    for event in events:
        match event.fact:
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
