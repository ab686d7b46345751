"""What an unquoted value means. Whatever would not come back as it was written stays text."""

import re
from decimal import Decimal

from stepwell.core.jsonvalue import Json

_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_WHOLE = r"-?(?:0|[1-9][0-9]*)"
_INTEGER = re.compile(_WHOLE)
# Without a point or a sign, 1234e56 is more often the start of a commit hash than a number.
_FLOAT = re.compile(
    rf"(?:{_WHOLE}|-?)\.[0-9]+(?:[eE][-+]?[0-9]{{1,4}})?|{_WHOLE}[eE][-+][0-9]{{1,4}}"
)


def plain_value(text: str) -> Json:
    """Return what unquoted text means. Raises ValueError for a number that cannot be kept."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if not _FLOAT.fullmatch(text):
        return text
    number = float(text)
    if Decimal(text) not in (Decimal(repr(number)), Decimal(f"{number:.17g}")):
        raise ValueError(f"{text[:40]} would be rounded to {number}. Quote it to keep it as text.")
    return number
