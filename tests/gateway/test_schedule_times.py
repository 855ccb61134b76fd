from datetime import datetime

import pytest

from gateway.schedules import times
from turngate.tools import Timing


def following(cron, after):
    timing = Timing(cron, timezone="America/New_York")
    return times.spell(times.following(timing, datetime.fromisoformat(after).timestamp()), timing)


def test_a_time_and_a_zone_are_read_as_people_type_them():
    timing = Timing(at="2030-07-01 9:00", timezone="america/new york")
    assert times.spell(times.first(timing, 0), timing) == "Mon 2030-07-01 09:00 EDT"


def test_a_time_that_the_clocks_skip_fires_straight_after():
    assert following("30 2 * * *", "2030-03-10 00:00-05:00") == "Sun 2030-03-10 03:00 EDT"


@pytest.mark.parametrize("after", ["2030-11-03 01:30-04:00", "2030-11-03 01:10-05:00"])
def test_a_time_that_the_clocks_repeat_fires_once(after):
    assert following("30 1 * * *", after) == "Mon 2030-11-04 01:30 EST"


@pytest.mark.parametrize(
    ("timing", "cause"),
    [
        (Timing(), "either"),
        (Timing("* * * * *"), "5 minutes apart"),
        (Timing("0,58 * * * *"), "5 minutes apart"),
        (Timing("0 0 9 * * *"), "5 fields"),
        (Timing("0 25 * * *"), "not valid"),
        (Timing(at="tomorrow"), "date and time"),
        (Timing(at="9999-12-31 23:59-10:00"), "date and time"),
        (Timing("0 9 * * *", timezone="Europe"), "no time zone"),
    ],
)
def test_a_mistake_names_its_cause(timing, cause):
    with pytest.raises(ValueError, match=cause):
        times.check(timing)
