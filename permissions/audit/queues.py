"""Entries on their way from the log to the sinks, kept as records so that a crash loses none.

An entry is first *pending*, stored in the commit of its event. One commit then turns pending
entries into a chained batch in the *outbox* of every sink. A batch never changes, so a sink can
tell when it sees one again, and it leaves an outbox only once that sink has it.
"""

import json
import secrets
from collections.abc import AsyncIterator, Collection, Sequence
from itertools import count

from permissions.audit import chain
from permissions.audit.chain import Head
from turngate.audit import Entry
from turngate.clock import Clock
from turngate.stores import Records, Write

PENDING = "audit.pending"
HEAD = "audit.head"
OUTBOX = "audit.outbox"  # keys only, so that listing a long backlog reads little
BATCHES = "audit.batch"
MAX_BATCH = 100  # entries


class Queues:
    def __init__(self, records: Records, clock: Clock) -> None:
        self._records = records
        # Keys sort by when this follower was made, then in the order of their commits.
        run = f"{int(clock.now() * 10**6):020}-{secrets.token_hex(4)}"
        self._keys = (f"{run}-{number:012}" for number in count())

    def pending(self, entry: Entry) -> Write:
        return Write(PENDING, next(self._keys), chain.encode(entry))

    async def seal(self, sinks: Collection[str], start: Head) -> None:
        """Chain all that is pending. `start` counts only if the store has chained nothing yet."""
        pending = [*(await self._records.records(PENDING)).items()]
        for first in range(0, len(pending), MAX_BATCH):
            await self._seal(dict(pending[first : first + MAX_BATCH]), sinks, start)

    async def _seal(self, pending: dict[str, bytes], sinks: Collection[str], start: Head) -> None:
        stored = await self._records.record(HEAD, "")
        head = Head(*json.loads(stored)) if stored else start
        batch = chain.extend(head, map(json.loads, pending.values()))
        writes = [Write(PENDING, key, None, expected=value) for key, value in pending.items()]
        writes.append(Write(HEAD, "", json.dumps(Head.at(batch[-1])).encode(), expected=stored))
        data = json.dumps(batch).encode()
        for sink in sinks:
            key = f"{sink}/{head.seq:020}"
            writes += [Write(OUTBOX, key, b""), Write(BATCHES, key, data)]
        await self._records.commit(writes)

    async def outbox(self, sink: str) -> AsyncIterator[tuple[str, Sequence[Entry]]]:
        for key in await self._records.records(OUTBOX, f"{sink}/"):
            if data := await self._records.record(BATCHES, key):
                yield key, json.loads(data)

    async def delivered(self, key: str) -> None:
        await self._records.commit([Write(OUTBOX, key, None), Write(BATCHES, key, None)])
