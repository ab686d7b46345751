"""Showing how a definition has changed."""

import json
import zlib
from difflib import unified_diff

from stepwell.core import limits
from stepwell.core.documents.yaml_writer import write
from stepwell.core.jsonvalue import Json, encode, measure

_LONGEST_SHOWN = 100_000

Document = tuple[dict[str, Json], str]
"""The keys that come first, and the JSON of an object with the rest."""


def diffs_of(changes: list[tuple[Document | None, Document]]) -> list[str]:
    """Return a unified diff, as YAML, for each document as it was and as it is."""
    return [
        "\n".join(list(unified_diff(_lines(before), _lines(after), lineterm=""))[2:])
        for before, after in changes
    ]


def _lines(document: Document | None) -> list[str]:
    if not document:
        return []
    return write([_abridged(document[0] | json.loads(document[1]))]).splitlines()


def _abridged(value: Json) -> Json:
    """Replace very long text, and lists of bulk data, with their length and checksum.

    A toolset's document may be megabytes on one line.
    """
    if isinstance(value, str) and len(value) > _LONGEST_SHOWN:
        return f"({len(value)} characters, CRC {zlib.crc32(encode(value)):08x})"
    if isinstance(value, dict) and len(value) <= _LONGEST_SHOWN:
        return {key: _abridged(member) for key, member in value.items()}
    is_bulk = isinstance(value, list | dict) and len(value) > limits.STEPS
    if is_bulk and measure(value, _LONGEST_SHOWN)[0] > _LONGEST_SHOWN:
        return f"({len(value)} members, CRC {zlib.crc32(encode(value)):08x})"
    return value
