"""Deletes sessions for good. No harness may be using the store meanwhile.

A session reads its parent's log in place, so the unit is a lineage: a first session with all that
descend from it. Its logs go last and together, so an erasure that is cut short can be repeated.
"""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field

from session import checkpoints, index
from session.codec import decode_event
from session.history import PAGE
from turngate import events as e
from turngate.stores import Change, DropBlob, DropLog, Log, Store, Write

MAX_CHANGES = 500  # in one commit
# Quotes in text are escaped, so only a field matches, and that in any kind of event.
DIGEST = re.compile(rb'"(?:digest|blob)":"([0-9a-f]{64})"')

Lineage = frozenset[str]  # ids of sessions


@dataclass(slots=True)
class Contents:
    """What the logs of a lineage hold and refer to."""

    latest: float = 0  # the time of the last event
    speakers: set[str] = field(default_factory=set)  # the accounts of people
    inputs: set[str] = field(default_factory=set)  # ids, like the next
    approvals: set[str] = field(default_factory=set)
    digests: set[str] = field(default_factory=set)

    @classmethod
    async def of(cls, log: Log, lineage: Lineage) -> "Contents":
        contents = cls()
        async for data in _stored(log, lineage):
            contents._note(data)
        return contents

    def _note(self, data: bytes) -> None:
        event = decode_event(data)
        fact, who = event.fact, event.principal
        self.latest = max(self.latest, event.ts)
        typed = isinstance(fact, e.InputReceived) and not fact.trigger
        if (typed or isinstance(fact, e.CommandReceived)) and who.kind == "person":
            self.speakers.add(who.account)
        if isinstance(fact, e.InputReceived):
            self.inputs.add(event.id)
        if isinstance(fact, e.ApprovalRequested):
            self.approvals.add(fact.approval_id)
        if not isinstance(fact, e.ModelRequested):  # its digest is of a prompt, which is not stored
            self.digests |= _digests(data)


async def lineages(log: Log) -> list[Lineage]:
    children: dict[str | None, list[str]] = defaultdict(list)
    for session_id in await log.sessions():
        [first] = await log.events(session_id, 0, 1)
        opening = decode_event(first).fact
        assert isinstance(opening, e.SessionStarted)
        children[opening.parent.session_id if opening.parent else None].append(session_id)
    families = [[root] for root in children[None]]
    for family in families:
        for member in family:  # which grows as we go
            family += children[member]
    return [*map(frozenset, families)]


async def erase(store: Store, doomed: Sequence[tuple[Lineage, Contents, Sequence[Change]]]) -> None:
    """Each lineage comes with changes that must be committed along with the end of its logs."""
    sessions = {session_id for lineage, _, _ in doomed for session_id in lineage}
    digests = {digest for _, contents, _ in doomed for digest in contents.digests}
    if digests:
        async for data in _stored(store, {*await store.sessions()} - sessions):
            digests -= _digests(data)
    grants = [key for key in await store.records(index.GRANTS) if key.split("/")[0] in sessions]
    await commit_all(
        store,
        [
            *map(DropBlob, digests),
            *(Write(index.GRANTS, key, None) for key in grants),
            *(Write(checkpoints.SPACE, session_id, None) for session_id in sessions),
            *(Write(index.APPROVALS, one, None) for _, held, _ in doomed for one in held.approvals),
        ],
    )
    for lineage, _, also in doomed:
        marks = [Write(index.UNFINISHED, session_id, None) for session_id in lineage]
        await store.commit([*map(DropLog, lineage), *marks, *also])


async def commit_all(store: Store, changes: Sequence[Change]) -> None:
    """For any number of changes that need not take effect together."""
    for first in range(0, len(changes), MAX_CHANGES):
        await store.commit(changes[first : first + MAX_CHANGES])


def _digests(data: bytes) -> set[str]:
    return {digest.decode() for digest in DIGEST.findall(data)}


async def _stored(log: Log, session_ids: Collection[str]) -> AsyncIterator[bytes]:
    for session_id in session_ids:
        after = 0
        while page := await log.events(session_id, after, PAGE):
            for data in page:
                yield data
            after = decode_event(page[-1]).seq
