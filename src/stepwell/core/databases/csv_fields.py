"""The fields of a CSV file as values. Where one could mean two things, nothing is guessed."""

import re
from datetime import datetime
from typing import Literal

from stepwell.core.databases.cells import ColumnType
from stepwell.core.databases.csv_writer import NEEDS_APOSTROPHE
from stepwell.core.jsonvalue import Json, decode

DecimalMark = Literal[".", ","]

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBERS = {
    mark: re.compile(
        rf"(?P<sign>[+-]?)(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}'\u2019\s][0-9]{{3}})+)"
        rf"(?:[{mark}](?P<fraction>[0-9]+))?"
    )
    for mark, groups in (".,", ",.")
}
_SCIENTIFIC = re.compile(
    r"[+-]?[0-9](?:[.,](?P<fraction>[0-9]+))?[eE](?P<exponent>[+-]?[0-9]{1,4})"
)
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and NEEDS_APOSTROPHE.match(text) else text


class FieldReader:
    """Reads the fields of one file, which keeps to one decimal mark."""

    def __init__(self, delimiter: str, mark: DecimalMark | None, date_format: str | None) -> None:
        self._delimiter = delimiter
        self._marks: list[str] = [mark] if mark else list(_NUMBERS)
        self._date_format = date_format

    def value(self, type_: ColumnType, text: str) -> Json:
        """Return a field's value.

        Raises ValueError with the words that follow the field in a message.
        """
        if type_ == "text":
            return unescaped(text) if text else None
        if not (text := text.strip()):
            return None
        match type_:
            case "integer" | "decimal":
                return self._number(text.replace("\u2212", "-"))
            case "datetime":
                return self._datetime(text)
            case "boolean" if text.lower() in _BOOLEANS:
                return _BOOLEANS[text.lower()]
            case "boolean":
                raise ValueError("is not true, false, yes, no, 1 or 0")
            case _:
                try:
                    return decode(text)
                except ValueError as error:
                    raise ValueError(f"is not JSON: {error}") from None

    def _number(self, text: str) -> str:
        if scientific := _SCIENTIFIC.fullmatch(text):
            return _from_scientific(scientific)
        readings = {mark: plain for mark in self._marks if (plain := _plain_number(text, mark))}
        if not readings:
            examples = " or ".join(f"-1234{mark}50" for mark in self._marks)
            raise ValueError(f"is not a number such as {examples}")
        if len(set(readings.values())) > 1:
            # Where the comma is the decimal mark, spreadsheets do not separate fields with it.
            if self._delimiter != "," or "," in text:
                either = " or ".join(readings.values())
                raise ValueError(f'could be {either}. Give the decimal mark: "." or ","')
            del readings[","]
        self._marks = list(readings)
        return readings[self._marks[0]]

    def _datetime(self, text: str) -> str:
        if not self._date_format:
            if not _ISO_DATE.match(text):
                raise ValueError(
                    "is not a date such as 2027-01-31. Give the date format, such as %d/%m/%Y"
                )
            return text
        try:
            return datetime.strptime(text, self._date_format).isoformat()  # noqa: DTZ007
        except (ValueError, re.error):
            raise ValueError(f"is not a date in the format {self._date_format}") from None


def _from_scientific(match: re.Match[str]) -> str:
    """Read a number in scientific notation, unless it may have lost digits.

    A spreadsheet saves a long id as 8.20252E+18, and the digits that it lacks are not zeros.
    """
    if int(match["exponent"]) > len(match["fraction"] or ""):
        raise ValueError("may have been rounded by a spreadsheet. Save it with all its digits")
    return match[0].replace(",", ".")


def _plain_number(text: str, mark: str) -> str | None:
    if not (match := _NUMBERS[mark].fullmatch(text)) or not (match["whole"] or match["fraction"]):
        return None
    fraction = f".{match['fraction']}" if match["fraction"] else ""
    return match["sign"] + re.sub("[^0-9]", "", match["whole"]) + fraction
