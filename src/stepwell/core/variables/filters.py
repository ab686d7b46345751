"""The few things that a variable can do to its value on the way: `{{item.total | round(2)}}`."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from stepwell.core import limits
from stepwell.core.conversions import to_instant, to_number
from stepwell.core.jsonvalue import Json, as_text, bounded, output_too_large, to_text, type_of
from stepwell.core.phrases import suggest

_EXACTLY = Context(prec=1000, rounding=ROUND_HALF_UP)


class UnsuitableValue(Exception):
    """The value is not of a kind that the filter takes. The message names one that is."""


def _default(value: Json, fallback: Json) -> Json:
    return fallback if value is None or value == "" else value


def _json(value: Json) -> str:
    return to_text(*bounded([value]))


def _date(value: Json, pattern: str = "%Y-%m-%d", zone: str = "UTC") -> str:
    instant = to_instant(value) if isinstance(value, str) else to_number(value)
    try:
        moment = datetime.fromtimestamp(float(instant), UTC)  # type: ignore[arg-type]
        # C's own %s takes the time for one in the machine's zone.
        pattern = re.sub(
            "%.", lambda code: f"{moment.timestamp():.0f}" if code[0] == "%s" else code[0], pattern
        )
        return moment.astimezone(ZoneInfo(zone)).strftime(pattern)
    except (TypeError, ValueError, OverflowError, OSError):
        raise UnsuitableValue("an ISO 8601 time, or a number of seconds since 1970") from None


def _round(value: Json, places: int = 0) -> Json:
    """Round a number. Text stays text, so that an exact decimal stays exact."""
    try:
        exact = _EXACTLY.quantize(to_number(value), Decimal(1).scaleb(-places))  # type: ignore[arg-type]
    except (TypeError, InvalidOperation):
        raise UnsuitableValue("a number") from None
    if isinstance(value, str):
        return f"{exact:zf}"
    return int(exact) if isinstance(value, int) or not places else float(exact) + 0.0


def _join(value: Json, separator: str = ", ") -> str:
    if not isinstance(value, list):
        raise UnsuitableValue("a list")
    if len(separator) * len(value) > limits.OUTPUT_BYTES:
        raise output_too_large()
    return separator.join(map(as_text, bounded(value)))


def _length(value: Json) -> int:
    if not isinstance(value, str | list | dict):
        raise UnsuitableValue("text, a list or an object")
    return len(value)


def _urlencode(value: Json) -> str:
    return quote(as_text(value), safe="", errors="replace")


_FILTERS: dict[str, tuple[Callable[..., Json], str]] = {
    "default": (_default, 'default("none")'),
    "json": (_json, "json"),
    "date": (_date, 'date("%d.%m.%Y %H:%M", "Europe/Warsaw")'),
    "round": (_round, "round(2)"),
    "join": (_join, 'join(", ")'),
    "length": (_length, "length"),
    "urlencode": (_urlencode, "urlencode"),
}


@dataclass(frozen=True)
class Filter:
    name: str
    arguments: tuple[Json, ...] = field(hash=False)

    def __post_init__(self) -> None:
        """Check the filter's name and arguments. Raises ValueError with the cause."""
        if self.name not in _FILTERS:
            raise ValueError(f'unknown filter "{self.name}".{suggest(self.name, _FILTERS)}')
        function, example = _FILTERS[self.name]
        signature = inspect.signature(function)
        try:
            for name, given in signature.bind(None, *self.arguments).arguments.items():
                if signature.parameters[name].annotation not in (Any, type(given)):
                    raise TypeError
            if self.name == "round" and not all(0 <= each <= 100 for each in self.arguments):
                raise TypeError
            if self.name == "date":
                _date(0, *self.arguments)
        except (TypeError, KeyError, UnsuitableValue):
            raise ValueError(f'"{self.name}" cannot take this. Write it like {example}.') from None

    def apply(self, value: Json) -> Json:
        """Filter a value. Null stays null, unless the filter is for it. Raises UnsuitableValue."""
        if value is None and self.name not in ("default", "json"):
            return None
        return _FILTERS[self.name][0](value, *self.arguments)

    def in_text(self, result: Json) -> str:
        """Spell the filter's result as text, which keeps trailing zeros that a number cannot."""
        if self.name == "round" and type_of(result) == "number":
            return str(self.apply(as_text(result)))
        return as_text(result)
