"""Hiding secrets and hidden payloads in whatever is shown."""

import base64
import json
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote, quote_plus

from stepwell.core.jsonvalue import Json, encode
from stepwell.core.variables import urls

MASK = "***"

_SHORTEST_LINE = 8
_LONGEST_MESSAGE = 2000
_WORD = re.compile(r"[^\W_]{3,}")
_FIELD_NAME = re.compile(r"[A-Za-z_-]{1,30}[0-9]?")
_MOST_WHOLE_VALUES = 200
_WHOLE_LENGTHS = range(3, 1000)


class Masker:
    """Knows what one piece of work has touched that must not be shown."""

    def __init__(self) -> None:
        self._secrets: dict[str, set[str]] = {}
        self._spellings: list[str] = []
        self._words: set[str] = set()

    def learn(self, *secrets: str) -> None:
        if new := {each: _spellings(each) for each in secrets if each not in self._secrets}:
            self._secrets = self._secrets | new  # A new dict, since a thread may be reading.
            # Longest first, so that a secret holding another is hidden whole.
            self._spellings = sorted(set().union(*self._secrets.values()), key=len, reverse=True)

    def hide(self, payload: Json) -> None:
        """Mask each of a payload's values.

        A large payload has too many to search for one by one, so words are looked up as well.
        """
        values = list(_values(payload))
        self.learn(
            *islice((each for each in values if len(each) in _WHOLE_LENGTHS), _MOST_WHOLE_VALUES)
        )
        for spelt in (" ".join(values), json.dumps(values), repr(values)):
            self._words.update(_WORD.findall(spelt))

    @property
    def longest(self) -> int:
        return len(self._spellings[0]) if self._spellings else 0

    def secrets_in(self, encoded_json: bytes) -> list[str]:
        return [
            secret
            for secret, spellings in self._secrets.items()
            if any(encode(spelling)[1:-1] in encoded_json for spelling in spellings)
        ]

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        if self._words:
            text = _WORD.sub(lambda word: MASK if word[0] in self._words else word[0], text)
        return text

    def brief(self, text: str) -> str:
        """Masked, and only then cut short: half a secret could not be recognised."""
        text = self.text(text)
        return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}…"

    def value(self, value: Json) -> Json:
        if not self._spellings and not self._words:
            return value
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.value(member) for member in value]
            case dict():
                return {self.text(key): self.value(member) for key, member in value.items()}
            case _:
                return MASK if str(value) in self._secrets or str(value) in self._words else value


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
