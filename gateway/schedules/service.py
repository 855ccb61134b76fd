"""Fires each schedule when it is due.

A firing's input and the schedule's next time are one commit, so no crash can repeat or lose one.
One that cannot be stored stays due, and is tried again.
"""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway import people, triggers
from gateway.core import Core, Trigger
from gateway.schedules import book, settings, times
from gateway.schedules.book import Entry, Schedule
from gateway.setup import Setup
from session.harness import random_id
from session.steps import Backlog
from turngate.chat import ChatError
from turngate.events import InputReceived
from turngate.principals import Principal, Role
from turngate.stores import Conflict, StoreError
from turngate.tasks import Tasks

POLL_SECONDS = 30  # between looks for what the command line has added
RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, setup: Setup) -> None:
        self._configured = [settings.read(setup, name) for name in setup.config.schedules]
        self._delays: dict[str, str] = {}  # why each is late, so that the log says it once

    @property
    def wiring(self) -> object:
        return self._configured

    @asynccontextmanager
    async def running(self, core: Core) -> AsyncIterator[None]:
        await book.configure(core.store, self._configured, core.clock.now())
        async with Tasks() as tasks:
            tasks.spawn(self._run(core))
            yield

    async def _run(self, core: Core) -> None:
        while True:
            core.rescheduled.clear()
            try:
                wake_at = await self._fire_due(core)
            except StoreError as error:
                log.error("Schedules wait for the store: %s", error)
                wake_at = math.inf
            await _rest(core, wake_at)

    async def _fire_due(self, core: Core) -> float:
        """Returns when to look again."""
        now, entries = core.clock.now(), await book.entries(core.store)
        wakes = [one.schedule.due or math.inf for one in entries]
        due = [one for one, wake in zip(entries, wakes, strict=True) if wake <= now]
        fired = await asyncio.gather(*(self._attempt(core, one) for one in due))
        again = [now if is_done else now + RETRY_SECONDS for is_done in fired]
        return min([*again, *(wake for wake in wakes if wake > now)], default=math.inf)

    async def _attempt(self, core: Core, entry: Entry) -> bool:
        name = entry.schedule.name
        try:
            await _fire(core, entry)
        except Exception as error:  # one damaged session must not stop the other schedules
            expected = isinstance(error, Backlog | ChatError | Conflict | StoreError)
            if self._delays.get(name) != str(error):
                log.warning("The schedule %s must wait: %s", name, error, exc_info=not expected)
            self._delays[name] = str(error)
            return False
        self._delays.pop(name, None)
        return True


async def _fire(core: Core, entry: Entry) -> None:
    schedule, now = entry.schedule, core.clock.now()
    itself = Principal("schedule", schedule.name, f"the schedule {schedule.name}", "service")
    sender, advance = schedule.maker or itself, entry.advanced(now)
    if role := await people.sender_role(core, sender):
        fact = InputReceived(
            core.secrets.mask(_prompt(schedule, now)),
            guest=role == Role.GUEST,
            trigger=itself.account,
            tools=schedule.tools,
        )
        key = f"{itself.account}/{random_id()}"
        await triggers.send(core, schedule.to, Trigger(key, fact, sender, [advance], stacks=False))
    elif (line := core.lines.get(sender.issuer)) and not line.online:  # a group may admit them
        raise ChatError(f"{sender.issuer} is not connected", "unavailable")
    else:
        await core.store.commit([advance])
        log.warning("The schedule %s did not run: %s is not admitted.", itself.id, sender.account)


def _prompt(schedule: Schedule, now: float) -> str:
    due, present = (times.spell(one, schedule.timing) for one in (schedule.due or now, now))
    return (
        f"[The schedule {schedule.name} was due at {due}, and it is now {present}. Do this now,"
        f" without scheduling it again:]\n{schedule.prompt}"
    )


async def _rest(core: Core, until: float) -> None:
    """The poll also bounds how late a firing is after the machine has slept."""
    async with Tasks() as tasks:
        waits: list[asyncio.Task[object]] = [tasks.spawn(core.rescheduled.wait())]
        if until < math.inf:
            waits.append(tasks.spawn(_sleep_until(core, until)))
        await asyncio.wait(waits, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)


async def _sleep_until(core: Core, instant: float) -> None:
    await core.clock.sleep(instant - core.clock.now())
