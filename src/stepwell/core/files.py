"""The paths, settings, MIME types and text statistics of stored files."""

import codecs
import io
import mimetypes
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from stepwell.core.events import Metadata
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model

FILES_PER_GET = 100

_MIME_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,150}", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")
_SAYS_NOTHING = ("application/octet-stream", "application/x-www-form-urlencoded")
_TEXTUAL = re.compile(r"^text/|[/+](json|xml|yaml|x-ndjson)$")
# Python's own table, and not the machine's, so that every server agrees.
_TYPES = mimetypes.MimeTypes()


def check_path(path: str) -> str:
    if odd := _CONTROL.search(path):
        raise ValueError(f"a path may hold no control character, and this has U+{ord(odd[0]):04X}.")
    if {"", ".", ".."} & set(path.split("/")) or len(path.encode()) > 1024:
        raise ValueError(
            'a path is up to 1,024 bytes, as in inbox/day.csv, with no empty, "." or ".." part.'
        )
    return path


def check_place(place: str) -> str:
    check_path(place.removesuffix("/"))
    return place


def _check_file_name(name: str) -> str:
    if "/" in name:
        raise ValueError('a file\'s name is such as invoice.pdf, with no "/".')
    return check_path(name)


StoragePath = Annotated[str, AfterValidator(check_path)]
Place = Annotated[str, AfterValidator(check_place)]
"""A path, or a folder with "/" at its end."""
FileName = Annotated[str, AfterValidator(_check_file_name)]


class FileSettings(Model):
    """The settings of a stored file. What is left out stays as it is."""

    metadata: Metadata | None = None
    retention: float | None = Field(None, gt=0, le=100 * 366 * 86400)
    """Seconds from now until every version is removed for good. Null keeps it."""


def mime_type_of(path: str, declared: str | None) -> str:
    given = (declared or "").partition(";")[0].strip().lower()
    if _MIME_TYPE.fullmatch(given) and given not in _SAYS_NOTHING:
        return given
    guess, compression = _TYPES.guess_type(f"/{path}")
    return guess if guess and not compression else _SAYS_NOTHING[0]


def is_textual(mime_type: str) -> bool:
    return bool(_TEXTUAL.search(mime_type))


class TextCounter:
    """Counts lines and characters, with the same result whether lines end in LF, CRLF or CR."""

    def __init__(self) -> None:
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder("utf-8-sig")(), True
        )
        self._lines = self._characters = 0
        self._is_in_a_line = False

    def feed(self, chunk: bytes, *, is_last: bool = False) -> None:
        """Count the next chunk of the file. Raises UnicodeDecodeError."""
        if text := self._decoder.decode(chunk, is_last):
            self._lines += text.count("\n")
            self._characters += len(text)
            self._is_in_a_line = not text.endswith("\n")

    def statistics(self) -> dict[str, Json]:
        self.feed(b"", is_last=True)
        return {
            "isText": True,
            "lines": self._lines + self._is_in_a_line,
            "characters": self._characters,
        }
