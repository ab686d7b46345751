"""CSV that is safe to open in a spreadsheet, and that `csv_reader` reads back exactly."""

import re
from collections.abc import Iterable

from stepwell.core.databases.cells import ColumnType
from stepwell.core.databases.definition import Database
from stepwell.core.jsonvalue import Json, as_text, encode

NEEDS_APOSTROPHE = re.compile(r"'*+(?:[\t\r\n]|\s*+(?:[-+=@\uff0b\uff0d\uff1d\uff20]|\Z))")
"""Text that a spreadsheet may run as a formula, blank text, and what either looks like escaped."""

# Spreadsheets also split at semicolons and tabs, which would lay bare a formula after one.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def header_of(database: Database) -> bytes:
    """Return the header line, after the byte order mark that makes Excel read it as UTF-8."""
    return b"\xef\xbb\xbf" + _line(_field("text", name) for name in database.columns)


def lines_of(database: Database, rows: Iterable[dict[str, Json]]) -> bytes:
    columns = database.columns.items()
    return b"".join(_line(_field(each.type, row[name]) for name, each in columns) for row in rows)


def _line(fields: Iterable[str]) -> bytes:
    return f"{','.join(fields)}\r\n".encode()


def _field(type_: ColumnType, value: Json) -> str:
    if value is None:
        return ""
    text = encode(value).decode() if type_ in ("json", "file") else as_text(value)
    if type_ == "text" and NEEDS_APOSTROPHE.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
