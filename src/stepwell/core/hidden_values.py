"""What there is to mask of a job's hidden input or result."""

import json
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b

from stepwell.core.jsonvalue import Json, decoded

FIELD_NAME = re.compile(r"[A-Za-z_-]{1,30}[0-9]?")
PIECES = (re.compile(r"""[^\s"',:;=()\[\]{}]{3,}"""), re.compile(r"[^\W_]{3,}"))
"""The patterns for what stands between punctuation, such as 07/11/91, and then for single words."""
_MOST_WHOLE_VALUES = 100
_WHOLE_LENGTHS = range(3, 1000)


@dataclass(frozen=True)
class HiddenValues:
    """The values of a hidden payload, and the pieces that they are made of.

    The pieces are kept as digests in one array, which passes between processes at little cost.
    """

    whole: list[str]
    """The first few values, which are also searched for inside other text."""
    digests: "array[int]"

    @classmethod
    def of(cls, payload: Json) -> "HiddenValues":
        values = list(dict.fromkeys(_values(decoded(payload))))
        whole = [each for each in values if len(each) in _WHOLE_LENGTHS]
        pieces = set(whole)
        # A slice at a time, so that other threads get their turn.
        for start in range(0, len(values), 1000):
            some = values[start : start + 1000]
            for spelt in (" ".join(some), json.dumps(some), repr(some)):
                for pattern in PIECES:
                    pieces.update(pattern.findall(spelt))
        return cls(whole[:_MOST_WHOLE_VALUES], array("Q", sorted(map(_digest, pieces))))

    def __contains__(self, piece: str) -> bool:
        at = bisect_left(self.digests, digest := _digest(piece))
        return at < len(self.digests) and self.digests[at] == digest


def _digest(piece: str) -> int:
    return int.from_bytes(blake2b(piece.encode(errors="surrogatepass"), digest_size=8).digest())


def _values(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            if not FIELD_NAME.fullmatch(key):  # Then it is data itself, as an address or an id is.
                yield key
            yield from _values(member)
    elif isinstance(value, list):
        for member in value:
            yield from _values(member)
    elif not isinstance(value, bool | None):
        yield str(value)
