"""Reading a CSV file as spreadsheets save it, a row at a time."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import IO

from stepwell.core import limits
from stepwell.core.databases.csv_fields import DecimalMark, Fields, unescaped
from stepwell.core.definitions.database import Database
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import count

CSV_BYTES = 200 * limits.MIB

_LINE_CHARACTERS = limits.REQUEST_BYTES
_LINES_ABOVE_HEADER = 20
_DELIMITERS = ",;\t|"

csv.field_size_limit(_LINE_CHARACTERS)


@dataclass(frozen=True)
class CsvOptions:
    encoding: str = "utf-8-sig"
    decimal_mark: DecimalMark | None = None
    date_format: str | None = None


class CsvReader:
    """Everything here raises Invalid, with the line."""

    def __init__(self, database: Database, file: IO[bytes], options: CsvOptions) -> None:
        self._database = database
        self._by_folded: dict[str, list[str]] = {}
        for name in database.columns:
            self._by_folded.setdefault(name.casefold(), []).append(name)
        lines = _lines(file, options.encoding)
        start = list(islice(lines, _LINES_ABOVE_HEADER + 1))
        self._above, delimiter = self._find_header(start)
        header = start[self._above]
        self._reader = csv.reader(
            chain(start[self._above :], lines),
            delimiter=delimiter,
            skipinitialspace=header.count(f"{delimiter} ") == header.count(delimiter) > 0,
            strict=True,
        )
        self._fields = Fields(delimiter, options.decimal_mark, options.date_format)
        with self._at_next_line():
            self.columns = self._columns_in(next(self._reader))
        """In the file's order. Blank where the header is."""

    def _column(self, title: str) -> str:
        title = unescaped(title.strip("\ufeff").strip())
        alike = self._by_folded.get(title.casefold(), [])
        return alike[0] if len(alike) == 1 else title

    def _find_header(self, lines: list[str]) -> tuple[int, str]:
        """The first line that names the most columns, and the delimiter with which it does."""
        scores = {}
        for (index, line), delimiter in product(enumerate(lines), _DELIMITERS):
            with suppress(csv.Error):
                titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                named = self._database.columns.keys() & map(self._column, titles)
                scores[index, delimiter] = len(named)
        if not any(scores.values()):
            raise Invalid(
                "The file has no header: none of its first lines names a column of "
                f'"{self._database.name}", which has {", ".join(self._database.columns)}.'
            )
        return max(scores, key=scores.__getitem__)

    def _columns_in(self, titles: list[str]) -> list[str]:
        columns = list(map(self._column, titles))
        for name in filter(None, columns):
            self._database.type_of(name)
            if columns.count(name) > 1:
                raise Invalid(f'The header names "{name}" twice.')
        while not columns[-1]:
            columns.pop()
        return columns

    def __iter__(self) -> Iterator[tuple[str, dict[str, Json]]]:
        """Each row that is not empty, with the words for where it is."""
        while True:
            with self._at_next_line() as where:
                if (fields := next(self._reader, None)) is None:
                    return
                row = self._row(fields) if any(map(str.strip, fields)) else None
            if row:
                yield where, row

    @contextmanager
    def _at_next_line(self) -> Iterator[str]:
        where = f"Line {self._above + self._reader.line_num + 1}: "
        try:
            yield where
        except csv.Error as error:
            raise Invalid(f"{where}This is not CSV ({error}). Check its quotes.") from None
        except _Unreadable:
            raise
        except Invalid as refusal:
            raise Invalid(f"{where}{refusal}") from None

    def _row(self, fields: list[str]) -> dict[str, Json]:
        width = len(self.columns)
        if len(fields) < width or any(map(str.strip, fields[width:])):
            raise Invalid(f"It has {count(len(fields), 'field')}, and the header has {width}.")
        row = {}
        for number, (name, text) in enumerate(zip(self.columns, fields, strict=False), start=1):
            if name:
                try:
                    row[name] = self._fields.value(self._database.type_of(name), text)
                except ValueError as error:
                    raise Invalid(f'In column "{name}", "{text[:80]}" {error}.') from None
            elif text.strip():
                raise Invalid(f"Field {number} has a value, but no name in the header.")
        return row


class _Unreadable(Invalid):
    """Text is decoded ahead of the line that is being read, so this has no line."""


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(file, encoding, newline="")
        while line := text.readline(_LINE_CHARACTERS):
            if len(line) == _LINE_CHARACTERS:
                raise Invalid(f"A line is over the limit of {_LINE_CHARACTERS:,} characters.")
            yield line
    except LookupError:
        raise _Unreadable(f'"{encoding}" is not a text encoding. Try windows-1252.') from None
    except UnicodeError:
        raise _Unreadable(
            f"The file is not {encoding.removesuffix('-sig').upper()} text. Save it as "
            '"CSV UTF-8", or give its encoding, such as windows-1252 or utf-16.'
        ) from None
