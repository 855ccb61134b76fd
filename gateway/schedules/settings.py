"""A schedule as the owner writes it: a `[schedules.NAME]` table, or the command line's options."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import BeforeValidator

from config.settings import Name, listed
from gateway import triggers
from gateway.schedules import book, times
from gateway.schedules.book import Schedule
from gateway.setup import Setup
from turngate.principals import Principal
from turngate.tools import Timing


def _as_text(value: object) -> object:
    """TOML reads a date that has no quotes."""
    return str(value) if isinstance(value, date) else value


@dataclass(frozen=True, slots=True)
class ScheduleSettings:
    to: str
    prompt: str
    cron: str = ""
    at: Annotated[str, BeforeValidator(_as_text)] = ""
    timezone: str = ""
    tools: Annotated[tuple[Name, ...], BeforeValidator(listed)] | None = None


def read(setup: Setup, name: str) -> Schedule:
    key, reader, table = f"schedules.{name}", setup.config.reader, setup.config.schedules[name]
    settings = reader.read(ScheduleSettings, key, table, ["as"])
    person = str(reader.expand(f"{key}.as", table.get("as", "")))
    with triggers.blaming(setup, key):
        return make(setup, name, settings, person, configured=True)


def make(
    setup: Setup, name: str, settings: ScheduleSettings, person: str, *, configured: bool = False
) -> Schedule:
    """Raises ValueError."""
    timing = Timing(settings.cron.strip(), settings.at.strip(), settings.timezone.strip() or "UTC")
    triggers.check_name(name)
    triggers.check_tools(setup, settings.tools or ())
    book.check_prompt(settings.prompt)
    times.check(timing)
    maker = _maker(setup, person.strip()) if person else None
    tools = settings.tools if maker else settings.tools or ()
    place = triggers.place_of(setup, settings.to)
    return Schedule(name.lower(), settings.prompt, timing, place, maker, tools, configured)


def _maker(setup: Setup, person: str) -> Principal:
    account = person if ":" in person else next(iter(setup.roles.accounts(person)), "")
    if not account or "/" in account:
        raise ValueError(
            f'"{person}" is nobody. Write an account, as in "telegram:1001", or a name under'
            " [people]."
        )
    channel, _, user_id = triggers.place_of(setup, account).partition(":")
    return Principal(channel, user_id, person)
