"""When a cron expression fires, by the rules of Debian's cron.

croniter only expands the fields. Its own iteration, like Temporal's, differs from those rules
around clock changes.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, cached_property, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter

from stepwell.core.phrases import nearest

_FIELDS = (
    ("minute", range(60)),
    ("hour", range(24)),
    ("day of the month", range(1, 32)),
    ("month", range(1, 13)),
    ("day of the week", range(7)),
)
_VALUE = r"(?:[0-9]{1,2}|[A-Za-z]{3})"
_TERM = re.compile(rf"(?:\*|({_VALUE})(?:-({_VALUE}))?)(?:/[0-9]{{1,2}})?")
_DAY = timedelta(days=1)
_LONGEST_GAP = timedelta(days=366 * 41)
"""29 February falls on a given weekday at least this often."""
_ZONE_FOR = {
    **dict.fromkeys(("CET", "CEST", "MET"), "Europe/Berlin"),
    **dict.fromkeys(("EET", "EEST"), "Europe/Athens"),
    **dict.fromkeys(("GMT", "BST", "WET"), "Europe/London"),
    **dict.fromkeys(("EST", "EDT", "ET", "EST5EDT"), "America/New_York"),
    **dict.fromkeys(("CST", "CDT", "CST6CDT"), "America/Chicago"),
    **dict.fromkeys(("MST", "MDT", "MST7MDT"), "America/Denver"),
    **dict.fromkeys(("PST", "PDT", "PT", "PST8PDT"), "America/Los_Angeles"),
}


@cache
def _zones() -> frozenset[str]:
    return frozenset(name for name in available_timezones() if "/" in name) | {"UTC"}


def check_zone(name: str) -> str:
    if name in _zones():
        return name
    by_city = {zone.rpartition("/")[2]: zone for zone in sorted(_zones(), reverse=True)}
    guess = (
        _ZONE_FOR.get(name.upper())
        or nearest(name, _zones())
        or by_city.get(nearest(name, by_city) or "")
    )
    advice = f'Did you mean "{guess}"?' if guess else 'Use one such as "Europe/Warsaw" or "UTC".'
    raise ValueError(f'"{name[:80]}" is not the IANA name of a place\'s time zone. {advice}')


def check_cron(expression: str) -> str:
    if next(cron_in(expression, "UTC").times_after(datetime(2000, 1, 1, tzinfo=UTC)), None) is None:
        raise ValueError(f'"{expression}" never fires: none of those months has such a day.')
    return expression


@dataclass(frozen=True)
class Cron:
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    needs_both_days: bool
    """Whether the day of the month and the day of the week must both match, or just either."""
    follows_the_clock: bool
    """Whether the minute or hour has a wildcard.

    Then the cron fires in a repeated hour, and not for a skipped one.
    """
    zone: ZoneInfo

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """Yield the times at which the cron fires after a moment, in order and in UTC."""
        day = last_match = moment.astimezone(self.zone).date() - _DAY
        while day - last_match < _LONGEST_GAP and day.year < date.max.year:
            midnight = datetime.combine(day, time(), UTC)
            for minute in self.minutes_on(day):
                last_match = day
                if (each := midnight + timedelta(minutes=minute)) > moment:
                    moment = each
                    yield each
            day += _DAY

    def fires_at(self, moment: datetime) -> bool:
        return next(self.times_after(moment - timedelta(seconds=1)), None) == moment

    def minutes_on(self, day: date) -> tuple[int, ...]:
        """Return the firings of one local day, as minutes from that date's midnight in UTC."""
        by_date = day.day in self.days
        by_weekday = day.isoweekday() % 7 in self.weekdays
        is_the_day = (by_date and by_weekday) if self.needs_both_days else (by_date or by_weekday)
        if day.month not in self.months or not is_the_day:
            return ()
        offsets = {*self._offsets(day, 0), *self._offsets(day, 24 * 60 - 1)}
        if len(offsets) == 1:
            return _shifted(self._wall_minutes, offsets.pop())
        return tuple(
            sorted(
                {each for wall in self._wall_minutes for each in self._around_a_change(day, wall)}
            )
        )

    @cached_property
    def _wall_minutes(self) -> tuple[int, ...]:
        return tuple(sorted(hour * 60 + minute for hour in self.hours for minute in self.minutes))

    def _offsets(self, day: date, wall: int) -> tuple[int, int]:
        """Return the UTC offsets in minutes, before and after any clock change at this time."""
        local = datetime.combine(day, time(), self.zone) + timedelta(minutes=wall)
        before, after = (local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
        return before // timedelta(minutes=1), after // timedelta(minutes=1)

    def _around_a_change(self, day: date, wall: int) -> list[int]:
        before, after = self._offsets(day, wall)
        if before >= after:  # An ordinary time, or one that comes twice.
            return [wall - before, wall - after] if self.follows_the_clock else [wall - before]
        if self.follows_the_clock:
            return []
        while self._offsets(day, wall)[0] < after:
            wall += 1
        return [wall - after]


@lru_cache(maxsize=64)
def _shifted(minutes: tuple[int, ...], offset: int) -> tuple[int, ...]:
    return tuple(minute - offset for minute in minutes)


@lru_cache(maxsize=1024)
def cron_in(expression: str, zone: str) -> Cron:
    """Parse a cron expression for a time zone. Raises ValueError with the cause."""
    fields = expression.split()
    if len(fields) != len(_FIELDS):
        raise ValueError(
            f"a cron expression has five fields, and this has {len(fields)}: minute, hour, "
            'day of the month, month and day of the week, as in "30 9 * * MON-FRI".'
        )
    minutes, hours, days, months, weekdays = map(_expand, range(len(fields)), fields)
    starred = [field.startswith("*") for field in fields]
    return Cron(
        minutes,
        hours,
        days,
        months,
        weekdays,
        starred[2] or starred[4],
        starred[0] or starred[1],
        ZoneInfo(zone),
    )


def _expand(position: int, field: str) -> frozenset[int]:
    name, everything = _FIELDS[position]
    mistake = ValueError(
        f'"{field[:40]}" is not a valid {name}. Use numbers, names, *, lists, ranges and /steps.'
    )
    terms = []
    for term in field.split(","):
        if not (match := _TERM.fullmatch(term)):
            raise mistake
        # croniter reads 5-5 as the whole cycle.
        is_single = match[2] and _digits(position, match[1]) == _digits(position, match[2])
        terms.append(match[1] if is_single else term)
    alone = ["*"] * len(_FIELDS)
    alone[position] = ",".join(terms)
    try:
        values = croniter.expand(" ".join(alone))[0][position]
    except (CroniterError, ValueError):
        raise mistake from None
    return frozenset(everything if "*" in values else map(int, values))


def _digits(position: int, value: str) -> str:
    names: Mapping[str, int | str] = croniter.ALPHACONV[position]  # type: ignore[assignment]
    return str(names.get(value.lower(), value)).lstrip("0")
