"""Reading variable paths, and the text that holds them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache

from stepwell.core.errors import Location
from stepwell.core.jsonvalue import Json, decode
from stepwell.core.variables.filters import Filter


class Every(Enum):
    ITEM = "[*]"


Segment = str | int | Every


@dataclass(frozen=True)
class Path:
    text: str
    root: str
    segments: tuple[Segment, ...]
    filters: tuple[Filter, ...] = ()

    @property
    def last_format(self) -> Filter | None:
        """The last filter other than `default`, which decides how the value is spelt."""
        return next((each for each in reversed(self.filters) if each.name != "default"), None)

    def ends_with(self, filter_name: str) -> bool:
        """Say whether this filter spells the value. A `default` after it does not count."""
        return self.last_format is not None and self.last_format.name == filter_name

    @property
    def is_optional(self) -> bool:
        """Whether the author accepts an empty value, by a `default` of null, "" or []."""
        return any(
            each.name == "default" and each.arguments[0] in (None, "", []) for each in self.filters
        )

    def before_filter(self, index: int) -> "Path":
        """Return the variable with only the filters that come before this index."""
        return replace(self, filters=self.filters[:index])

    def up_to(self, length: int) -> str:
        """Spell the path as far as its first `length` segments, for a message."""
        return self.root + "".join(map(_spell, self.segments[:length]))


_NAME = r"""[^\s.\[\]{}()"'|]+"""
_QUOTED = r'''"(?:[^"\\]|\\.)*"'''
_SEGMENT = re.compile(
    rf"\.(?P<key>{_NAME})|\[\s*(?:(?P<index>-?[0-9]{{1,18}})|(?P<every>\*)"
    rf"|(?P<quoted>{_QUOTED})|'(?P<single>[^']*)')\s*\]"
)
_OPENING = re.compile(r"\{\{(?!\{)")
_EXPRESSION = re.compile(rf"""((?:[^"'{{}}]|{_QUOTED}|'[^']*')*+)\}}\}}""")
_BEFORE_FILTERS = re.compile(rf"""(?:[^"'|]|{_QUOTED}|'[^']*')*+""")
_LITERAL = re.compile(rf"""{_QUOTED}|'[^']*'|-?[0-9]++(?:\.[0-9]++)?|true|false|null|\[\]""")
_FILTER = re.compile(
    rf"\|\s*(\w+)\s*(?:\(\s*((?:(?:{_LITERAL.pattern})\s*(?:,\s*|(?=\))))*)\)\s*)?(?=\||$)"
)
_LITERAL_HINT = 'For the braces themselves, write {{"{{"}}.'


def _spell(segment: Segment) -> str:
    if isinstance(segment, Every):
        return segment.value
    if isinstance(segment, str) and re.fullmatch(_NAME, segment):
        return f".{segment}"
    return f"[{json.dumps(segment)}]"


@lru_cache(maxsize=4096)
def parse_path(text: str) -> Path:
    """Parse a path that has no braces or filters. Raises ValueError with the cause."""
    text = text.strip()
    root = re.match(_NAME, text)
    segments: list[Segment] = []
    position = root.end() if root else 0
    while root and (match := _SEGMENT.match(text, position)):
        segments.append(_segment(match))
        position = match.end()
    if not root or position < len(text):
        raise ValueError(
            f'"{text[:80]}" is not a variable path. A path is names and indexes, as in '
            'steps.fetch.output[0].name or item["odd key"]; nothing in it is calculated.'
        )
    return Path(text, root[0], tuple(segments))


def _segment(match: re.Match[str]) -> Segment:
    if match["index"]:
        return int(match["index"])
    if match["every"]:
        return Every.ITEM
    if match["quoted"]:
        return str(json.loads(match["quoted"]))
    return match["key"] or match["single"]


@lru_cache(maxsize=4096)
def parse_text(text: str) -> tuple[str | Path, ...]:
    """Split text into literals and variables. Raises ValueError with the cause."""
    parts: list[str | Path] = []
    position = 0
    while opening := _OPENING.search(text, position):
        if not (expression := _EXPRESSION.match(text, opening.end())):
            raise ValueError(f'"{{{{" is never closed with "}}}}". {_LITERAL_HINT}')
        inside = expression[1].strip()
        parts.append(text[position : opening.start()])
        parts.append(json.loads(inside) if re.fullmatch(_QUOTED, inside) else _variable(inside))
        position = expression.end()
    parts.append(text[position:])
    return tuple(part for part in parts if part)


def _variable(text: str) -> Path:
    position = len(_BEFORE_FILTERS.findall(text)[0])
    path, filters = parse_path(text[:position]), []
    while position < len(text):
        if not (match := _FILTER.match(text, position)):
            raise ValueError(
                f'"{text[position:][:80]}" is not a filter. One is a name, with fixed values in '
                'brackets if it takes any: | length, or | default("none").'
            )
        literals = _LITERAL.findall(match[2] or "")
        arguments = (each[1:-1] if each[0] == "'" else decode(each) for each in literals)
        filters.append(Filter(match[1], tuple(arguments)))
        position = match.end()
    names = [each.name for each in filters]
    if path.root == "secrets" and names not in ([], ["json"], ["urlencode"]):
        raise ValueError('a secret takes "json" or "urlencode" alone, or it could not be masked.')
    return replace(path, text=text, filters=tuple(filters))


def whole_variable(text: str) -> Path | None:
    """Return the variable that makes up all of the text, spaces aside, or None."""
    parts = parse_text(text.strip())
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Path) else None


def holds_variable(value: Json) -> bool:
    return isinstance(value, str) and "{{" in value


@dataclass(frozen=True)
class Mention:
    """A place in a definition that names variables."""

    location: Location
    text: str
    is_bare: bool = False
    """Whether the text is a path without braces, as in a comparison's `field`."""
    is_key: bool = False

    def paths(self) -> list[Path]:
        """Return the variables that are named here. Raises ValueError with the cause."""
        if self.is_key:
            raise ValueError("a key cannot hold a variable. Build such an object in a code step.")
        if not self.is_bare:
            return [part for part in parse_text(self.text) if isinstance(part, Path)]
        if holds_variable(self.text):
            raise ValueError(f'"field" is a path without braces: {self.text.strip("{} ")}')
        return [parse_path(self.text)]


def mentions_in(value: Json, *location: str | int) -> Iterator[Mention]:
    if holds_variable(value):
        yield Mention(location, value)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from mentions_in(member, *location, index)
    elif isinstance(value, dict):
        for key, member in value.items():
            if holds_variable(key):
                yield Mention((*location, key), key, is_key=True)
            yield from mentions_in(member, *location, key)
