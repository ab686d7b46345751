"""A cron expression's times as calendar rules in UTC, which leave Temporal nothing to interpret."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import islice

from stepwell.core.triggers.cron import Cron

_MINUTES_A_DAY = 24 * 60
_WHOLE_DAY = (1 << _MINUTES_A_DAY) - 1
_WHOLE_HOUR = (1 << 60) - 1
_YEARS_AHEAD = 2


@dataclass(frozen=True, order=True)
class Calendar:
    """A rule that fires at every combination of its months, days, hours and minutes in one year."""

    year: int
    months: tuple[int, ...]
    days: tuple[int, ...]
    hours: tuple[int, ...]
    minutes: tuple[int, ...]


@lru_cache(maxsize=1024)
def calendars(cron: Cron, year: int) -> list[Calendar]:
    """Return the rules for three years from the start of this one.

    They reach further if no later time would be left.

    Temporal deletes a schedule that has no time to come.
    """
    [upcoming] = islice(cron.times_after(datetime(year + 1, 1, 1, tzinfo=UTC)), 1)
    last_year = max(year + _YEARS_AHEAD, upcoming.year)
    days_by_time: defaultdict[tuple[int, int, tuple[int, ...], int], list[int]] = defaultdict(list)
    for day, minutes in _minutes_by_day(cron, date(year, 1, 1), date(last_year, 12, 31)).items():
        for hours, in_the_hour in _by_hour(minutes):
            days_by_time[day.year, day.month, hours, in_the_hour].append(day.day)
    months = defaultdict(list)
    for (in_year, month, hours, in_the_hour), days in days_by_time.items():
        months[in_year, tuple(days), hours, in_the_hour].append(month)
    return sorted(
        Calendar(
            in_year, tuple(listed), days, hours, tuple(m for m in range(60) if in_the_hour >> m & 1)
        )
        for (in_year, days, hours, in_the_hour), listed in months.items()
    )


def _minutes_by_day(cron: Cron, first: date, last: date) -> dict[date, int]:
    """Map each day in UTC to a number with a bit for each minute in which the cron fires."""
    found: defaultdict[date, int] = defaultdict(int)
    for number in range(-1, (last - first).days + 2):
        day = first + timedelta(days=number)
        three_days = _bits(cron.minutes_on(day))
        for shift in range(3):
            found[day + timedelta(days=shift - 1)] |= (
                three_days >> shift * _MINUTES_A_DAY & _WHOLE_DAY
            )
    return {day: found[day] for day in sorted(found) if found[day] and first <= day <= last}


@lru_cache(maxsize=64)
def _bits(minutes: tuple[int, ...]) -> int:
    """Return a bit for each minute, from the midnight before, since a local day may begin then."""
    return sum(1 << minute + _MINUTES_A_DAY for minute in minutes)


def _by_hour(minutes: int) -> list[tuple[tuple[int, ...], int]]:
    hours = defaultdict(list)
    for hour in range(24):
        if in_the_hour := minutes >> hour * 60 & _WHOLE_HOUR:
            hours[in_the_hour].append(hour)
    return [(tuple(listed), in_the_hour) for in_the_hour, listed in hours.items()]
