"""Reading documents, with the line of every key and value.

This builds values from the parser's events. The library's own loader would turn dates and
`01234` into other types, and stop at the first duplicate key.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from stepwell.core import limits
from stepwell.core.errors import Location
from stepwell.core.jsonvalue import Json, measure
from stepwell.core.yaml.quoting import mend, swallowed_by_comment
from stepwell.core.yaml.scalars import plain_value

_MOST_MENDED_LINES = 25
_ONLY_JSON_ALLOWS = re.compile(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


@dataclass(frozen=True)
class Remark:
    line: int
    message: str
    is_warning: bool = False


@dataclass
class Node:
    value: Json
    line: int
    children: dict[str | int, "Node"] = field(default_factory=dict)

    def line_of(self, location: Location) -> int:
        """The line of as much of the location as exists."""
        node = self
        for key in location:
            if key not in node.children:
                break
            node = node.children[key]
        return node.line


class _Unreadable(Exception):
    def __init__(self, message: str, *lines: int) -> None:
        super().__init__(message)
        self.lines = lines


def read(text: str, *, is_json: bool = False) -> tuple[list[Node], list[Remark]]:
    """The documents that are not empty, and what is wrong with the text."""
    if is_json:
        text = _ONLY_JSON_ALLOWS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    lines = text.split("\n")
    remarks: list[Remark] = []
    while len(remarks) <= _MOST_MENDED_LINES:
        builder = _Builder(lines, is_json)
        try:
            documents = builder.documents()
        except _Unreadable as error:
            # A line that only lacks quotes is reported and stood in for, to find what follows it.
            for number in (n for n in error.lines if n <= len(lines) and not is_json):
                if mended := mend(lines[number - 1]):
                    remarks.append(Remark(number, mended[0]))
                    lines[number - 1] = mended[1]
                    break
            else:
                return [], [*remarks, *builder.remarks, Remark(error.lines[0], str(error))]
        else:
            return documents, remarks + builder.remarks
    return [], remarks


class _Builder:
    def __init__(self, lines: list[str], is_json: bool) -> None:
        self.remarks: list[Remark] = []
        self._lines = lines
        self._is_json = is_json
        self._text = "\n".join(lines)
        self._events: Iterator[Any] = YAML(typ="safe", pure=True).parse(self._text)
        self._anchors: dict[str, Node] = {}
        self._room_for_aliases = limits.DEFINITION_FILE_BYTES

    def documents(self) -> list[Node]:
        try:
            starts = (each for each in self._events if isinstance(each, events.DocumentStartEvent))
            nodes = [self._node(next(self._events), 0) for _ in starts]
        except MarkedYAMLError as error:
            marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
            raise _Unreadable(self._reword(error), *(mark.line + 1 for mark in marks)) from None
        except ReaderError as error:
            message = f"the control character U+{error.character:04X} cannot stand in a file."
            raise _Unreadable(message, self._text.count("\n", 0, error.position) + 1) from None
        return [node for node in nodes if node.value is not None]

    def _reword(self, error: MarkedYAMLError) -> str:
        if "'\\t'" in str(error.problem):
            return "YAML does not allow a tab here. Use spaces."
        began = (
            f" ({error.context}, from line {error.context_mark.line + 1})"
            if error.context_mark
            else ""
        )
        return f"this is not valid {'JSON' if self._is_json else 'YAML'}: {error.problem}{began}."

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, line, depth)
        if isinstance(event, events.ScalarEvent):
            node = Node(self._scalar(event, line), line)
        elif depth >= limits.NESTING:
            raise _Unreadable(f"this nests deeper than the limit of {limits.NESTING} levels.", line)
        elif isinstance(event, events.SequenceStartEvent):
            node = self._sequence(line, depth + 1)
        else:
            node = self._mapping(line, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, anchor: str, line: int, depth: int) -> Node:
        if anchor not in self._anchors:
            raise _Unreadable(f'no anchor "&{anchor}" comes before this alias.', line)
        size, height = measure(self._anchors[anchor].value, self._room_for_aliases)
        self._room_for_aliases -= size
        if self._room_for_aliases < 0 or depth + height > limits.NESTING:
            raise _Unreadable("aliases expand past the limits on size and nesting.", line)
        return Node(self._anchors[anchor].value, line)

    def _scalar(self, event: Any, line: int) -> Json:
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            message = f'YAML reads "{event.tag}" as a tag. If it is text, quote the value.'
            self.remarks.append(Remark(line, message))
        if event.style or event.tag:
            return _joined(event.value)
        try:
            value = plain_value(event.value, is_json=self._is_json)
        except ValueError as error:
            self.remarks.append(Remark(line, str(error)))
            return event.value
        if isinstance(value, str):
            self._check_comment(value, event.end_mark)
        return value

    def _check_comment(self, value: str, end: Any) -> None:
        rest = self._text[end.index : end.index + 200].partition("\n")[0]
        if found := swallowed_by_comment(value, rest if value else rest.removeprefix(":")):
            self.remarks.append(Remark(end.line + 1, found[0], is_warning=not found[1]))

    def _sequence(self, line: int, depth: int) -> Node:
        node = Node([], line)
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            child = node.children[len(node.value)] = self._node(event, depth)
            node.value.append(child.value)
        return node

    def _mapping(self, line: int, depth: int) -> Node:
        node = Node({}, line)
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            key_line = event.start_mark.line + 1
            if not isinstance(event, events.ScalarEvent):
                raise _Unreadable("a key must be text.", key_line)
            key, child = _joined(event.value), self._node(next(self._events), depth)
            if child.value is None:
                self._check_comment("", event.end_mark)
            if key == "<<" and not event.style:
                node.value = self._merged(child) | node.value
            elif key in node.children:
                first = node.children[key].line
                message = f'duplicate key "{key}", also on line {first}. Remove one of them.'
                self.remarks.append(Remark(key_line, message))
            else:
                node.value[key] = child.value
                node.children[key] = Node(child.value, key_line, child.children)
        return node

    def _merged(self, node: Node) -> dict[str, Json]:
        sources = node.value if isinstance(node.value, list) else [node.value]
        if not all(isinstance(source, dict) for source in sources):
            raise _Unreadable('"<<" merges only mappings.', node.line)
        return {key: value for source in reversed(sources) for key, value in source.items()}


def _joined(text: str) -> str:
    """JSON spells an emoji as two escapes, which the parser leaves as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
