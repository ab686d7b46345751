"""A column's values: from JSON to what PostgreSQL stores, and back. No number is rounded."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from stepwell.core import limits
from stepwell.core.conversions import to_boolean, to_instant, to_number, to_string
from stepwell.core.errors import Invalid
from stepwell.core.file_references import ClaimedFile, is_file_reference
from stepwell.core.jsonvalue import Json, as_items, as_text, describe, measure
from stepwell.core.view import timestamp

ColumnType = Literal["text", "integer", "decimal", "boolean", "datetime", "json", "file"]
Cell: TypeAlias = Any
"""A str, int, Decimal, bool or datetime, any JSON, the claim to a file, or None."""

CELL_CHARACTERS = 4 * limits.MIB
DECIMAL_DIGITS = 1000

_FLOAT_DIGITS = 15
_NOT_STORABLE = re.compile(r"[\x00\ud800-\udfff]")


def to_cell(type_: ColumnType, value: Json) -> Cell:
    """Convert JSON to a cell of this type.

    Raises ValueError with the words that follow the column's name in a message. They never hold the
    value.
    """
    if measure(value, CELL_CHARACTERS)[0] > CELL_CHARACTERS:
        raise ValueError(f"takes at most {CELL_CHARACTERS:,} characters. Use a file column")
    if value is None or (is_blank(value) and type_ not in ("text", "json")):
        return None
    return _READERS[type_](value)


def to_json(cell: Cell) -> Json:
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    if isinstance(cell, datetime):
        return timestamp(cell.replace(tzinfo=cell.tzinfo or UTC))
    return cell


def converted(cell: Cell, old: ColumnType, new: ColumnType) -> tuple[Cell, bool]:
    """Convert a stored cell to another type, and say whether nothing was lost.

    A cell that cannot be converted becomes None.
    """
    if "file" in (old, new):
        return None, False
    value = to_json(cell)
    try:
        result = to_cell(new, as_text(value) if new == "text" else value)
        is_exact = new in ("text", "json") or to_cell(old, to_json(result)) == cell
    except ValueError:
        return None, False
    return result, is_exact or (old == "json" and not isinstance(cell, str)) or cell == ""


def is_blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _needs(wanted: str, value: Json) -> ValueError:
    given = "this text" if isinstance(value, str) else describe(value)
    return ValueError(f"needs {wanted}, and {given} is not that")


def _text(value: Json) -> str:
    if any(map(is_file_reference, as_items(value))):
        raise ValueError("holds text, not files. Use the file's .name, .size or .mime")
    if (text := to_string(value)) is None:
        raise _needs("text", value)
    if odd := _NOT_STORABLE.search(text):
        raise ValueError(f"cannot hold U+{ord(odd[0]):04X}, which a json column can")
    return text


def _number(value: Json, wanted: str) -> Decimal:
    if (number := to_number(value)) is None:
        raise _needs(wanted, value)
    digits = max(len(number.normalize().as_tuple().digits), number.adjusted() + 1)
    if isinstance(value, float) and digits > _FLOAT_DIGITS:
        raise ValueError(
            f"is exact, and a floating-point number of over {_FLOAT_DIGITS} digits is not. "
            "Round it, or give it as text"
        )
    return number


def _integer(value: Json) -> int:
    number = _number(value, "a whole number")
    if not -(2**63) <= number < 2**63:
        raise ValueError("holds 64-bit integers, and this is too large. Use a decimal column")
    if number != number.to_integral_value():
        raise ValueError("needs a whole number, and this has a fraction")
    return int(number)


def _decimal(value: Json) -> Decimal:
    number = _number(value, "a number such as 1234.50")
    if max(number.adjusted() + 1, -int(number.as_tuple().exponent)) > DECIMAL_DIGITS:
        raise ValueError(f"takes at most {DECIMAL_DIGITS:,} digits on each side of the point")
    return number


def _boolean(value: Json) -> bool:
    if (boolean := to_boolean(value)) is None:
        raise _needs("true or false", value)
    return boolean


def _datetime(value: Json) -> datetime:
    if to_instant(value) is None:
        raise _needs("a date or time such as 2027-01-31T09:30:00Z", value)
    moment = datetime.fromisoformat(value.strip().upper())
    try:
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        raise ValueError("holds times from the year 1 to 9999") from None


def _file(value: Json) -> ClaimedFile | None:
    try:
        return None if value == [] else ClaimedFile.of(value)
    except Invalid:
        raise _needs("one file reference", value) from None


_READERS: dict[ColumnType, Callable[[Json], Cell]] = {
    "text": _text,
    "integer": _integer,
    "decimal": _decimal,
    "boolean": _boolean,
    "datetime": _datetime,
    "json": lambda value: value,
    "file": _file,
}
