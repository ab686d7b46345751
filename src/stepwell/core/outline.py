"""Finding where the members of a large JSON value lie, so that a part can be read by itself."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from stepwell.core.jsonvalue import Json

SPAN_BYTES = 64 * 1024
_DEEPEST_TRIED_WHOLE = 8
"""Below this depth lists and objects are walked at once, or every level would parse them anew."""
_KINDS = {ord("["): "list", ord("{"): "object", ord('"'): "string"}
_CHARACTERS = re.compile(rb'(?:[^"\\]+|\\u.{4}|\\[^u])*')
_decoder = json.JSONDecoder()


class Span(NamedTuple):
    """Neighbouring members that are small enough to parse together, or one large member.

    The members of a string are its characters. Offsets count from the start of the enclosing value.
    """

    start: int
    end: int
    length: int
    """The number of members."""
    inner: "Outline | None" = None
    """The outline of the one large member. In an object, the span leaves out that member's key."""
    key: str | None = None


class Outline(NamedTuple):
    kind: str
    """One of list, object, string and scalar."""
    spans: list[Span]

    @property
    def length(self) -> int:
        return sum(span.length for span in self.spans)

    @classmethod
    def from_json(cls, stored: Json) -> "Outline":
        kind, spans = stored
        return cls(
            kind,
            [
                Span(start, end, length, inner and cls.from_json(inner), key)
                for start, end, length, inner, key in spans
            ],
        )


def outline_of(data: bytes) -> Outline:
    """Outline JSON that `encode` has written. Only a small window is ever parsed at a time."""
    return _Scanner(data).outline(0, 0)[0]


def members_in(kind: str, text: bytes) -> Json:
    """Parse the text of a span of small members into a list, an object or a string."""
    return json.loads({"list": b"[%b]", "object": b"{%b}", "string": b'"%b"'}[kind] % text)


class _Scanner:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._window, self._window_start = "", -2 * SPAN_BYTES

    def outline(self, start: int, depth: int) -> tuple[Outline, int]:
        """Return the outline of the value that starts here, and where the value ends."""
        data, kind = self._data, _KINDS.get(self._data[start], "scalar")
        if kind == "scalar":
            return Outline(kind, []), len(data)
        if kind == "string":
            return self._string(start)
        spans: list[Span] = []
        first = at = start + 1
        gathered = 0
        while data[at] not in b"]}":
            value_at = at if kind == "list" else self._member(at, 0)[1] + 1
            inner, end = self._member(value_at, depth)
            if value_at - at > SPAN_BYTES and not inner:
                inner = outline_of(data[value_at:end])
            if gathered and (inner or end - first > SPAN_BYTES):
                spans.append(Span(first - start, at - 1 - start, gathered))
                gathered = 0
            if inner:
                key = None if kind == "list" else json.loads(data[at : value_at - 1])
                spans.append(Span(value_at - start, end - start, 1, inner, key))
            else:
                first, gathered = first if gathered else at, gathered + 1
            at = end + (data[end] == ord(","))
        if gathered:
            spans.append(Span(first - start, at - start, gathered))
        return Outline(kind, spans), at + 1

    def _member(self, start: int, depth: int) -> tuple[Outline | None, int]:
        """Return the outline of a member if it is large, and where the member ends."""
        if depth < _DEEPEST_TRIED_WHOLE or self._data[start] not in b"[{":
            if start - self._window_start > SPAN_BYTES:
                # In Latin-1 every byte is a character, so offsets in the window are in bytes.
                self._window = self._data[start : start + 2 * SPAN_BYTES].decode("latin-1")
                self._window_start = start
            with suppress(json.JSONDecodeError):  # It goes on beyond the window.
                _, end = _decoder.raw_decode(self._window, start - self._window_start)
                return None, self._window_start + end
        inner, end = self.outline(start, depth + 1)
        return inner if end - start > SPAN_BYTES else None, end

    def _string(self, start: int) -> tuple[Outline, int]:
        data, spans, at = self._data, [], start + 1
        while data[at] != ord('"'):
            found = _CHARACTERS.match(data, at, at + SPAN_BYTES)
            assert found, "the pattern matches even nothing"
            end = found.end()
            while data[end] >> 6 == 0b10:  # This byte is in the middle of a character.
                end -= 1
            spans.append(Span(at - start, end - start, len(members_in("string", data[at:end]))))
            at = end
        return Outline("string", spans), at + 1
