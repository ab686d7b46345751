"""Reading a value as the type that a comparison wants. Each reader gives None where it cannot."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import re2

from stepwell.core.jsonvalue import Json, to_text

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,4})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|[Tt ][0-9:]{5,8}(\.[0-9]{1,12})?)")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_number(value: Json) -> Decimal | None:
    """Read a number exactly, so that 19-digit ids compare by their last digit too."""
    if isinstance(value, str):
        return Decimal(value.strip()) if _NUMBER.fullmatch(value.strip()) else None
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(str(value))
    return None


def to_boolean(value: Json) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def to_string(value: Json) -> str | None:
    if isinstance(value, int | float):
        return to_text(value)
    return value if isinstance(value, str) else None


def to_instant(value: Json) -> Decimal | None:
    """Read ISO 8601 text as seconds since 1970. A time with no offset is in UTC."""
    if not isinstance(value, str) or not (match := _DATE.match(value.strip())):
        return None
    try:
        moment = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        return None
    since_epoch = moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0) - _EPOCH
    return since_epoch // timedelta(seconds=1) + Decimal(match[1] or 0)


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, case_sensitive: bool) -> Any:
    """Compile an RE2 pattern over UTF-8, which matches in linear time.

    Raises ValueError with the cause.
    """
    options = re2.Options()
    options.case_sensitive = case_sensitive
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error as error:
        # What follows the colon is a piece of the pattern, which may come from a secret.
        raise ValueError(error.args[0].decode(errors="replace").partition(":")[0]) from None
