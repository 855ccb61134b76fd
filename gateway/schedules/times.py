"""When a Timing fires. A mistake in one is a ValueError that says how to mend it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cache
from itertools import islice, pairwise

from turngate.tools import Timing

MIN_MINUTES = 5  # between two firings
SAMPLE = 2 * 60 // MIN_MINUTES + 1  # firings that span two hours at that rate
CRON_FIELDS = 5


def check(timing: Timing) -> None:
    if bool(timing.cron) == bool(timing.at):
        raise ValueError("give either `cron` or `at`.")
    _zone(timing)
    if timing.at:
        _moment(timing)
        return
    sample = [*islice(_matches(timing.cron, datetime(2024, 1, 1, tzinfo=UTC)), SAMPLE)]
    if any((b - a).total_seconds() < MIN_MINUTES * 60 for a, b in pairwise(sample)):
        raise ValueError(f"firings must be at least {MIN_MINUTES} minutes apart.")


def first(timing: Timing, now: float) -> float:
    """For a new schedule, which must have one."""
    check(timing)
    if (due := following(timing, now)) is None:
        raise ValueError(f"that time is not in the future. It is now {spell(now, timing)}.")
    return due


def following(timing: Timing, after: float) -> float | None:
    if timing.at:
        moments: Iterator[datetime] = iter([_moment(timing)])
    else:
        moments = _matches(timing.cron, datetime.fromtimestamp(after, _zone(timing)))
    # In the hour that the clocks repeat, a later time of day can be an earlier instant.
    return next((one.timestamp() for one in moments if one.timestamp() > after), None)


def spell(instant: float, timing: Timing) -> str:
    return f"{datetime.fromtimestamp(instant, _zone(timing)):%a %Y-%m-%d %H:%M %Z}"


def _matches(cron: str, start: datetime) -> Iterator[datetime]:
    from cronsim import CronSim, CronSimError

    advice = 'Write minute, hour, day, month and weekday, as in "0 9 * * mon-fri".'
    if len(cron.split()) != CRON_FIELDS:
        raise ValueError(f"a cron expression has {CRON_FIELDS} fields. {advice}")
    try:
        return CronSim(cron, start)
    except CronSimError as error:
        raise ValueError(f"the cron expression is not valid: {error}. {advice}") from None


def _moment(timing: Timing) -> datetime:
    zone = _zone(timing)
    try:
        moment = datetime.fromisoformat(re.sub(r" (\d:)", r" 0\1", timing.at))  # 9:00 too
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise ValueError('`at` must be a date and time, as in "2030-01-31 09:00".') from None


def _zone(timing: Timing) -> tzinfo:
    if timing.timezone.upper() == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(timing.timezone)
    if name := _zone_names().get("_".join(timing.timezone.lower().split())):
        return ZoneInfo(name)
    raise ValueError(f'there is no time zone "{timing.timezone}". Write one as in "Europe/Paris".')


@cache
def _zone_names() -> dict[str, str]:
    from zoneinfo import available_timezones

    return {name.lower(): name for name in available_timezones()}
