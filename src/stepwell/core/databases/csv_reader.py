"""Reading a CSV file as spreadsheets save it, a row at a time."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import IO

from stepwell.core import limits
from stepwell.core.databases.csv_fields import DecimalMark, FieldReader, unescaped
from stepwell.core.databases.definition import Database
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
    """Reads a file's rows for one database, and raises Invalid for whatever is wrong.

    Errors name their line, except those of decoding, since text is decoded ahead.
    """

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
        self._fields = FieldReader(delimiter, options.decimal_mark, options.date_format)
        where, titles = next(self._records())
        with _prefixing_errors(where):
            self.columns = self._columns_in(titles)
        """The names of the columns in the file's order. A blank title gives a blank name."""

    def _column(self, title: str) -> str:
        title = unescaped(title.strip("\ufeff").strip())
        alike = self._by_folded.get(title.casefold(), [])
        return alike[0] if len(alike) == 1 else title

    def _find_header(self, lines: list[str]) -> tuple[int, str]:
        """Find the first line that names the most columns, and the delimiter with which it does."""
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
        """Yield each row that is not empty, with the words for where it is."""
        for where, fields in self._records():
            if any(map(str.strip, fields)):
                with _prefixing_errors(where):
                    row = self._row(fields)
                yield where, row

    def _records(self) -> Iterator[tuple[str, list[str]]]:
        while True:
            where = f"Line {self._above + self._reader.line_num + 1}: "
            try:
                yield where, next(self._reader)
            except StopIteration:
                return
            except csv.Error as error:
                raise Invalid(f"{where}This is not CSV ({error}). Check its quotes.") from None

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


@contextmanager
def _prefixing_errors(where: str) -> Iterator[None]:
    try:
        yield
    except Invalid as refusal:
        raise Invalid(f"{where}{refusal}") from None


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(file, encoding, newline="")
        for number, line in enumerate(iter(lambda: text.readline(_LINE_CHARACTERS), ""), 1):
            if len(line) == _LINE_CHARACTERS:
                raise Invalid(
                    f"Line {number} is over the limit of {_LINE_CHARACTERS:,} characters."
                )
            yield line
    except LookupError:
        raise Invalid(f'"{encoding}" is not a text encoding. Try windows-1252.') from None
    except UnicodeError:
        raise Invalid(
            f"The file is not {encoding.removesuffix('-sig').upper()} text. Save it as "
            '"CSV UTF-8", or give its encoding, such as windows-1252 or utf-16.'
        ) from None
