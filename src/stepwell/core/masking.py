"""Hiding secrets and hidden payloads in whatever is shown."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import quote, quote_plus

from stepwell.core.jsonvalue import Json, encode
from stepwell.core.variables import urls

MASK = "***"

_SHORTEST_LINE = 8
_LONGEST_MESSAGE = 2000
_FIELD_NAME = re.compile(r"[A-Za-z_-]{1,30}[0-9]?")
_PIECES = (re.compile(r"""[^\s"',:;=()\[\]{}]{3,}"""), re.compile(r"[^\W_]{3,}"))
"""What stands between punctuation, such as 07/11/91, and then single words."""
_MOST_WHOLE_VALUES = 100
_WHOLE_LENGTHS = range(3, 1000)


class Masker:
    """Knows what one piece of work has touched that must not be shown.

    Secrets are few, and are searched for. A hidden payload may have any number of values, so text
    is split into pieces and those are looked up.
    """

    def __init__(self) -> None:
        self._secrets: dict[str, set[str]] = {}
        self._secret_spellings: list[str] = []
        self._hidden_spellings: list[str] = []
        self._hidden_pieces: set[str] = set()
        self.is_hiding = False

    def learn(self, *secrets: str) -> None:
        if new := {each: _spellings(each) for each in secrets if each not in self._secrets}:
            self._secrets = self._secrets | new  # A new dict, since a thread may be reading.
            self._secret_spellings = _longest_first(self._secrets.values())

    def hide(self, payload: Json) -> None:
        self.is_hiding = True
        values = list(dict.fromkeys(_values(payload)))
        whole = islice((each for each in values if len(each) in _WHOLE_LENGTHS), _MOST_WHOLE_VALUES)
        self._hidden_spellings = _longest_first([self._hidden_spellings, *map(_spellings, whole)])
        self._hidden_pieces.update(each for each in values if len(each) in _WHOLE_LENGTHS)
        # A slice at a time, so that other threads get their turn.
        for start in range(0, len(values), 1000):
            some = values[start : start + 1000]
            for spelt in (" ".join(some), json.dumps(some), repr(some)):
                for pattern in _PIECES:
                    self._hidden_pieces.update(pattern.findall(spelt))

    @property
    def longest(self) -> int:
        return max(map(len, self._secret_spellings[:1] + self._hidden_spellings[:1]), default=0)

    def secrets_in(self, encoded_json: bytes) -> list[str]:
        return [
            secret
            for secret, spellings in self._secrets.items()
            if any(encode(spelling)[1:-1] in encoded_json for spelling in spellings)
        ]

    def text(self, text: str) -> str:
        text = _without(self._secret_spellings, text)
        if not self.is_hiding:
            return text
        if text in self._hidden_pieces:
            return MASK
        text = _without(self._hidden_spellings, text)
        for pattern in _PIECES:
            text = pattern.sub(
                lambda piece: MASK if piece[0] in self._hidden_pieces else piece[0], text
            )
        return text

    def start_of(self, text: str, length: int) -> str:
        """The masked start of a long text. What might be the first half of a secret is left off."""
        if len(text) <= length + self.longest:
            return self.text(text)[:length]
        masked = self.text(text[: length + self.longest])
        return masked[: max(0, len(masked) - self.longest)][:length]

    def brief(self, text: str) -> str:
        return self.start_of(text, _LONGEST_MESSAGE) + "…" * (len(text) > _LONGEST_MESSAGE)

    def value(self, value: Json) -> Json:
        if not self._secrets and not self.is_hiding:
            return value
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.value(member) for member in value]
            case dict():
                return self._object(value)
            case _:
                return (
                    MASK
                    if str(value) in self._secrets or str(value) in self._hidden_pieces
                    else value
                )

    def _object(self, value: dict[str, Json]) -> dict[str, Json]:
        masked: dict[str, Json] = {}
        for key, member in value.items():
            shown = (
                _without(self._secret_spellings, key)
                if _FIELD_NAME.fullmatch(key)
                else self.text(key)
            )
            masked[f"{shown}#{len(masked)}" if shown in masked else shown] = self.value(member)
        return masked


def _longest_first(groups: Iterable[Iterable[str]]) -> list[str]:
    """So that a secret holding another is hidden whole."""
    return sorted({each for group in groups for each in group}, key=len, reverse=True)


def _without(spellings: list[str], text: str) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    return text


def _spellings(secret: str) -> set[str]:
    """The forms that a secret takes on its way through URLs, JSON, Python and logs."""
    raw = secret.encode(errors="replace")
    forms = {
        secret,
        secret.strip(),
        *(quote(raw, safe=safe) for safe in urls.KEPT),
        quote_plus(raw),
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
        repr(raw)[2:-1],
        base64.b64encode(raw).decode().rstrip("="),
        *_within_base64(raw),
        # A log may be masked a line at a time.
        *(line.strip() for line in secret.splitlines() if len(line.strip()) >= _SHORTEST_LINE),
    }
    return forms - {""}


def _within_base64(raw: bytes) -> Iterator[str]:
    """What longer data that holds these bytes must contain, as a Basic credential does."""
    for skipped in range(3):
        whole_groups = raw[skipped : len(raw) - (len(raw) - skipped) % 3]
        if len(whole_groups) >= 6:
            yield base64.b64encode(whole_groups).decode()


def _values(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            if not _FIELD_NAME.fullmatch(key):  # Then it is data itself, as an address or an id is.
                yield key
            yield from _values(member)
    elif isinstance(value, list):
        for member in value:
            yield from _values(member)
    elif not isinstance(value, bool | None):
        yield str(value)
