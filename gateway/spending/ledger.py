"""What each person has spent today, across all sessions.

Every charge is a record of its own, so sessions never write the same one and none can be lost.
"""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from permissions.budgets import Account
from session.codec import decode, encode
from turngate.clock import Clock
from turngate.events import Event, Fact
from turngate.principals import Principal
from turngate.stores import Records, Write

SPACE = "spending"
REREAD_SECONDS = 60  # finds what the ledger from before a config reload was still committing
MAX_PRUNED = 500  # records in one commit


@dataclass(frozen=True, slots=True)
class Charge:
    asker: Principal
    person: Account  # what it adds to the asker's account
    day: Account  # and to everyone's


@dataclass(slots=True)
class Day:
    keys: set[str] = field(default_factory=set)  # of the charges that are counted
    people: dict[Principal, Account] = field(default_factory=lambda: defaultdict(Account))
    everyone: Account = field(default_factory=Account)
    read_at: float = 0

    def count(self, key: str, charge: Charge) -> None:
        if key not in self.keys:
            self.keys.add(key)
            self.people[charge.asker] += charge.person
            self.everyone += charge.day


class Ledger:
    def __init__(self, records: Records, clock: Clock) -> None:
        self._records, self._clock = records, clock
        self._days: dict[str, Day] = defaultdict(Day)

    @property
    def today(self) -> Day:
        return self._days[_date(self._clock.now())]

    def write(self, event: Event[Fact], charge: Charge) -> Write:
        return Write(SPACE, _key(event), encode(charge))

    def count(self, event: Event[Fact], charge: Charge) -> None:
        self._days[_date(event.ts)].count(_key(event), charge)

    async def refresh(self) -> None:
        if abs(self._clock.now() - self.today.read_at) > REREAD_SECONDS:
            await self.load()

    async def load(self) -> None:
        """Count today's records, and delete those of earlier days."""
        now = self._clock.now()
        date, stored = _date(now), await self._records.records(SPACE)
        day = self._days[date]
        new = [key for key in stored if key.startswith(date) and key not in day.keys]
        charges = await asyncio.to_thread(lambda: [decode(Charge, stored[key]) for key in new])
        for key, charge in zip(new, charges, strict=True):
            day.count(key, charge)
        day.read_at = now
        for past in [other for other in self._days if other < date]:
            del self._days[past]
        old = [Write(SPACE, key, None) for key in stored if key < date]
        for first in range(0, len(old), MAX_PRUNED):
            await self._records.commit(old[first : first + MAX_PRUNED])


def _key(event: Event[Fact]) -> str:
    return f"{_date(event.ts)}/{event.session_id}/{event.id}"


def _date(ts: float) -> str:
    return datetime.fromtimestamp(ts, UTC).date().isoformat()
