"""The cursor of a poll: how far it has got, and where to ask from next."""

from datetime import UTC, datetime
from decimal import Decimal

from stepwell.core.conversions import to_instant, to_number
from stepwell.core.jsonvalue import Json


def rank(value: Json) -> Decimal | None:
    """Return a time or a number as something to order by, or None for any other value."""
    instant = to_instant(value)
    return to_number(value) if instant is None else instant


def highest(values: list[Json], now: datetime) -> Json:
    """Return the highest value.

    One dated in the future does not count, or it would hide all that come before then.
    """
    latest = Decimal(now.timestamp())
    usable = [
        each for each in values if rank(each) is not None and (to_instant(each) or 0) <= latest
    ]
    return max(usable, key=lambda each: rank(each) or 0, default=None)


def behind(value: Json, lookback: float) -> Json:
    """Return the cursor to ask from, so that an item which shows up late is still in the answer."""
    if (instant := to_instant(value)) is not None:
        moment = datetime.fromtimestamp(max(0, int(instant - Decimal(lookback))), UTC)
        return moment.isoformat().replace("+00:00", "Z")
    if (number := to_number(value)) is None:
        return value
    # Thirteen digits are likely milliseconds since 1970, and asking for too much does no harm.
    return max(0, int(number - Decimal(lookback) * (1000 if 10**12 <= number < 10**13 else 1)))
