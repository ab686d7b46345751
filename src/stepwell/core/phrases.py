"""Pieces of error messages."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 25


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(word[:100].casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append that names the nearest known word, or else all of them."""
    known = list(known)
    if match := nearest(word, known):
        return f' Did you mean "{match}"?'
    return f" Use {either(known)}." if 0 < len(known) <= _MOST_LISTED else ""


def either(words: Iterable[str]) -> str:
    *others, last = (f'"{word}"' for word in words)
    return f"{', '.join(others)} or {last}" if others else last


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def megabytes(size: int) -> str:
    return f"{size >> 20} MB"


def plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"


def one_line(text: str) -> str:
    """Turn line breaks and control characters into single spaces, for a header or a message."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", text).split())
