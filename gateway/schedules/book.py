"""The stored schedules. What cannot be done to them is a ValueError that says why."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from gateway.schedules import times
from session.codec import decode, encode
from turngate.chat import Address
from turngate.principals import Principal
from turngate.stores import Conflict, Records, Write
from turngate.tools import Timing

SCHEDULES = "schedule"
MAX_SCHEDULES, MAX_IN_ONE_PLACE = 500, 20
MAX_PROMPT_CHARS = 20_000


@dataclass(frozen=True, slots=True)
class Schedule:
    name: str
    prompt: str
    timing: Timing
    to: str  # a place or an account
    maker: Principal | None = None  # whose rights it has; with none, it runs like a hook
    tools: tuple[str, ...] | None = None
    configured: bool = False
    due: float | None = None  # None once a configured one has no firing left

    def __str__(self) -> str:
        upcoming = f"next {times.spell(self.due, self.timing)}" if self.due else "done"
        return f"{self.name}: {self.timing}, {upcoming}"


@dataclass(frozen=True, slots=True)
class Entry:
    """A schedule as it was read, so that a change to it fails if another came first."""

    schedule: Schedule
    stored: bytes

    def replaced(self, new: Schedule | None) -> Write:
        return Write(SCHEDULES, self.schedule.name, encode(new) if new else None, self.stored)

    def advanced(self, now: float) -> Write:
        """Counting from now, so that all the firings missed in downtime come to one."""
        due = times.following(self.schedule.timing, now)
        is_kept = due or self.schedule.configured
        return self.replaced(replace(self.schedule, due=due) if is_kept else None)


async def entries(store: Records) -> list[Entry]:
    stored = await store.records(SCHEDULES)
    return [Entry(decode(Schedule, data), data) for data in stored.values()]


async def listing(store: Records, places: Collection[str] | None = None) -> list[Schedule]:
    found = (entry.schedule for entry in await entries(store))
    return [one for one in found if places is None or one.to in places]


def spellings(channel: str, address: Address, person: Principal) -> list[str]:
    """The ways in which `to` can mean the conversation where this person is."""
    return [f"{channel}/{address.id}", *([person.account] if address.direct else [])]


def check_prompt(prompt: str) -> None:
    if not 0 < len(prompt.strip()) <= MAX_PROMPT_CHARS:
        raise ValueError(f"a prompt has 1 to {MAX_PROMPT_CHARS:,} characters.")


async def check_room(store: Records, place: str) -> None:
    places = [one.to for one in await listing(store)]
    if len(places) >= MAX_SCHEDULES or places.count(place) >= MAX_IN_ONE_PLACE:
        raise ValueError(
            f"there can be {MAX_IN_ONE_PLACE} schedules in one conversation, and {MAX_SCHEDULES}"
            " in all. Cancel one first."
        )


async def add(store: Records, schedule: Schedule, now: float) -> Schedule:
    check_prompt(schedule.prompt)
    await check_room(store, schedule.to)
    schedule = replace(schedule, due=times.first(schedule.timing, now))
    try:
        await store.commit([Write(SCHEDULES, schedule.name, encode(schedule), expected=None)])
    except Conflict:
        raise ValueError(f'there is already a schedule "{schedule.name}".') from None
    return schedule


async def find(store: Records, name: str, places: Collection[str] | None = None) -> Schedule:
    for one in await listing(store, places):
        if one.name == name.strip().lower():
            return one
    raise ValueError(f'there is no schedule "{name}"{"" if places is None else " here"}.')


async def remove(store: Records, schedule: Schedule) -> None:
    if schedule.configured:
        raise ValueError(f"the config holds it. Remove [schedules.{schedule.name}] and reload.")
    await store.commit([Write(SCHEDULES, schedule.name, None)])


async def configure(store: Records, wanted: Collection[Schedule], now: float) -> None:
    """Make the records agree with the config. One whose times are unchanged stays due."""
    old = {one.name: one for one in await listing(store)}
    new: dict[str, Schedule | None] = {name: None for name, one in old.items() if one.configured}
    for one in wanted:
        before = old.get(one.name)
        same_times = before and before.timing == one.timing
        due = before.due if before and same_times else times.following(one.timing, now)
        new[one.name] = replace(one, due=due)
    changed = {name: one for name, one in new.items() if one != old.get(name)}
    if changed:
        await store.commit(
            [Write(SCHEDULES, name, encode(one) if one else None) for name, one in changed.items()]
        )
