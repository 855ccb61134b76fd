"""The schedules of one conversation, as the `schedule` tool and `/schedules` handle them."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from gateway import people
from gateway.core import Core
from gateway.schedules import book, times
from gateway.schedules.book import Schedule
from session.state import Turn
from turngate.principals import Principal, Role
from turngate.tools import Timing, ToolError

NAME_BYTES = 3


async def cancel(core: Core, name: str, places: Collection[str], person: Principal) -> None:
    """Raises ValueError."""
    schedule, identity = await book.find(core.store, name, places), core.setup.roles.identity
    is_theirs = schedule.maker and identity(schedule.maker.account) == identity(person.account)
    if not is_theirs and await people.sender_role(core, person) < Role.OWNER:
        raise ValueError("only its maker or an owner may cancel it.")
    await book.remove(core.store, schedule)
    await core.setup.audit.note("ScheduleCancelled", person, schedule.name)


class Desk:
    """It acts for whoever began the turn."""

    def __init__(self, core: Core, turn: Turn) -> None:
        self._core, self._turn, first = core, turn, turn.inputs[0]
        address = first.fact.address
        self._places = book.spellings(first.source, address, first.sender) if address else []

    async def forecast(self, timing: Timing) -> str:
        """For the card. Raises ToolError for a schedule that could not be made."""
        with _refusing():
            await book.check_room(self._core.store, self._place())
            due = times.first(timing, self._core.clock.now())
        return f"it would first run on {times.spell(due, timing)}"

    async def create(self, prompt: str, timing: Timing) -> str:
        core, name = self._core, secrets.token_hex(NAME_BYTES)
        with _refusing():
            wanted = Schedule(name, prompt, timing, self._place(), self._asker())
            made = await book.add(core.store, wanted, core.clock.now())
        core.rescheduled.set()
        return f"Made the schedule {made}."

    async def describe(self) -> str:
        found = await book.listing(self._core.store, self._places)
        lines = [f"{one}: {one.prompt}" for one in found] or ["Nothing is scheduled here."]
        return "\n".join([f"It is now {times.spell(self._core.clock.now(), Timing())}.", *lines])

    async def cancel(self, name: str) -> str:
        with _refusing():
            await cancel(self._core, name, self._places, self._asker())
        return f"Cancelled {name}."

    def _asker(self) -> Principal:
        if len({one.sender.account for one in self._turn.inputs}) > 1:
            raise ValueError("several people wrote in this turn, so one should ask alone.")
        return self._turn.asker

    def _place(self) -> str:
        """Where a new schedule would answer, if this turn may make one."""
        if self._turn.inputs[0].fact.trigger or not self._places:
            raise ValueError("only a person's message in a conversation can lead to a schedule.")
        self._asker()
        return self._places[0]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ToolError(f"Not done: {error}") from None
