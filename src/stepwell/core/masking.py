"""Hiding the values of secrets in whatever is shown."""

import base64
import json
from urllib.parse import quote, quote_plus

from stepwell.core.jsonvalue import Json, encode

MASK = "***"
_SHORTEST_LINE = 8
_LONGEST_MESSAGE = 2000


class Masker:
    """Knows the secrets that one piece of work has touched."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self._spellings: list[str] = []
        self._encoded: list[bytes] = []

    def learn(self, secret: str) -> None:
        if secret in self.secrets:
            return
        self.secrets.add(secret)
        # Longest first, so that a secret holding another is hidden whole.
        self._spellings = sorted({*self._spellings, *_spellings(secret)}, key=len, reverse=True)
        self._encoded = [encode(spelling)[1:-1] for spelling in self._spellings]

    @property
    def longest(self) -> int:
        return len(self._spellings[0]) if self._spellings else 0

    def finds_in(self, encoded_json: bytes) -> bool:
        return any(spelling in encoded_json for spelling in self._encoded)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def brief(self, text: str) -> str:
        """Masked, and only then cut short: half a secret could not be recognised."""
        text = self.text(text)
        return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}…"

    def value(self, value: Json) -> Json:
        if not self._spellings:
            return value
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.value(member) for member in value]
            case dict():
                return {self.text(key): self.value(member) for key, member in value.items()}
            case _:
                return MASK if str(value) in self._spellings else value


def _spellings(secret: str) -> set[str]:
    """The forms that a secret takes on its way through URLs, JSON, Python and logs."""
    raw = secret.encode()
    forms = {
        secret,
        secret.strip(),
        quote(raw),
        quote(raw, safe=""),
        quote_plus(raw),
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
        repr(raw)[2:-1],
        base64.b64encode(raw).decode().rstrip("="),
        # Logs are masked a line at a time.
        *(line.strip() for line in secret.splitlines() if len(line.strip()) >= _SHORTEST_LINE),
    }
    return forms - {""}
