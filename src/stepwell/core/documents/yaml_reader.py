"""Reading YAML, with the line of every key and value.

This builds values from the parser's events. The library's own loader would turn dates and
`01234` into other types, and stop at the first duplicate key.
"""

import io
from typing import Any

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from stepwell.core import limits
from stepwell.core.documents.nodes import Node, Remark
from stepwell.core.documents.quoting import repair_line, swallowed_by_comment
from stepwell.core.documents.scalars import plain_value
from stepwell.core.documents.yaml_events import events_in, kind_of
from stepwell.core.jsonvalue import Json, measure, raw_if_large

_MOST_MENDED_LINES = 25


class _Unreadable(Exception):
    def __init__(self, message: str, *lines: int) -> None:
        super().__init__(message)
        self.lines = lines


def read_yaml(text: str) -> tuple[list[Node], list[Remark]]:
    """Return the documents that are not empty, and what is wrong with the text."""
    lines = text.split("\n")
    remarks: list[Remark] = []
    while len(remarks) <= _MOST_MENDED_LINES:
        builder = _Builder(lines)
        try:
            documents = builder.documents()
        except _Unreadable as error:
            # A line that only lacks quotes is reported and stood in for, to find what follows it.
            for number in (n for n in error.lines if 0 < n <= len(lines)):
                if mended := repair_line(lines[number - 1]):
                    remarks.append(Remark(number, mended[0]))
                    lines[number - 1] = mended[1]
                    break
            else:
                return [], [*remarks, *builder.remarks, Remark(error.lines[0], str(error))]
        else:
            return documents, remarks + builder.remarks
    return [], remarks


def read_one(text: str, most_remarks: int) -> tuple[Json, list[Remark]]:
    """Read the one definition in an editor's text, which is None if the text has a mistake."""
    nodes, remarks = read_yaml(io.StringIO(text.removeprefix("\ufeff"), newline=None).read())
    if len(nodes) > 1:
        remarks.append(Remark(nodes[1].line, "a second definition begins here. Keep only one."))
    elif not nodes and not remarks:
        remarks.append(Remark(1, "there is no definition here."))
    is_sound = nodes and all(each.is_warning for each in remarks)
    if len(remarks) > most_remarks:
        remarks = sorted(remarks, key=lambda each: each.is_warning)[:most_remarks]
    return raw_if_large(nodes[0].value) if is_sound else None, remarks


class _Builder:
    def __init__(self, lines: list[str]) -> None:
        self.remarks: list[Remark] = []
        self._text = "\n".join(lines)
        self._events = events_in(self._text)
        self._anchors: dict[str, Node] = {}
        self._unused_anchors: dict[str, int] = {}
        self._room_for_aliases = limits.DEFINITION_FILE_BYTES

    def documents(self) -> list[Node]:
        try:
            starts = (each for each in self._events if kind_of(each) == "DocumentStartEvent")
            nodes = [self._node(next(self._events), 0) for _ in starts]
        except MarkedYAMLError as error:
            marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
            lines = [mark.line + 1 for mark in marks]
            # The parser often stumbles only on the line after the one at fault.
            raise _Unreadable(self._reword(error), *lines, lines[0] - 1) from None
        except ReaderError as error:
            message = f"the control character U+{error.character:04X} cannot stand in a file."
            raise _Unreadable(message, self._text.count("\n", 0, error.position) + 1) from None
        except (AssertionError, ValueError, OverflowError) as error:  # A bad directive or escape.
            raise _Unreadable(f"this is not valid YAML: {error}.", 0) from None
        self.remarks += [
            Remark(
                line,
                f'YAML reads "&{name}" as an anchor, and nothing uses it. If it is text, quote it.',
            )
            for name, line in self._unused_anchors.items()
        ]
        return [node for node in nodes if node.value is not None]

    def _reword(self, error: MarkedYAMLError) -> str:
        if "'\\t'" in str(error.problem):
            return "YAML does not allow a tab here. Use spaces."
        began = (
            f" ({error.context}, from line {error.context_mark.line + 1})"
            if error.context_mark
            else ""
        )
        return f"this is not valid YAML: {error.problem}{began}."

    def _node(self, event: Any, depth: int) -> Node:
        kind, line = kind_of(event), event.start_mark.line + 1
        if kind == "AliasEvent":
            return self._alias(event.anchor, line, depth)
        if kind == "ScalarEvent":
            node = Node(self._scalar(event, line), line)
        elif depth >= limits.NESTING:
            raise _Unreadable(f"this nests deeper than the limit of {limits.NESTING} levels.", line)
        elif kind == "SequenceStartEvent":
            node = self._sequence(line, depth + 1)
        else:
            node = self._mapping(line, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
            if kind == "ScalarEvent" and not event.style:
                self._unused_anchors[event.anchor] = line
        return node

    def _alias(self, anchor: str, line: int, depth: int) -> Node:
        if anchor not in self._anchors:
            raise _Unreadable(f'no anchor "&{anchor}" comes before this alias.', line)
        self._unused_anchors.pop(anchor, None)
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
            value = plain_value(event.value)
        except ValueError as error:
            self.remarks.append(Remark(line, str(error)))
            return event.value
        if event.value:
            self._check_comment(event.value, event.end_mark, is_text=isinstance(value, str))
        return value

    def _check_empty_key(self, key: Any) -> None:
        if self._text[key.end_mark.index : key.end_mark.index + 200].lstrip().startswith(":"):
            self._check_comment("", key.end_mark, is_text=True)
        else:
            message = f'"{key.value}" is read as a key. If the comma before it is text, quote it.'
            self.remarks.append(Remark(key.start_mark.line + 1, message))

    def _check_comment(self, value: str, end: Any, *, is_text: bool) -> None:
        if self._text.find("#", end.index, end.index + 200) < 0:
            return
        rest = self._text[end.index : end.index + 200].partition("\n")[0]
        if found := swallowed_by_comment(value, rest if value else rest.removeprefix(":"), is_text):
            self.remarks.append(Remark(end.line + 1, found[0], is_warning=not found[1]))

    def _sequence(self, line: int, depth: int) -> Node:
        node = Node([], line)
        while kind_of(event := next(self._events)) != "SequenceEndEvent":
            node.append(self._node(event, depth))
        return node

    def _mapping(self, line: int, depth: int) -> Node:
        node = Node({}, line)
        while kind_of(event := next(self._events)) != "MappingEndEvent":
            key_line = event.start_mark.line + 1
            if kind_of(event) != "ScalarEvent":
                raise _Unreadable("a key must be text.", key_line)
            key, child = _joined(event.value), self._node(next(self._events), depth)
            if child.value is None:
                self._check_empty_key(event)
            if key == "<<" and not event.style:
                node.value = self._merged(child) | node.value
            else:
                self.remarks += node.put(key, key_line, child)
        return node

    def _merged(self, node: Node) -> dict[str, Json]:
        sources = node.value if isinstance(node.value, list) else [node.value]
        if not all(isinstance(source, dict) for source in sources):
            raise _Unreadable('"<<" merges only mappings.', node.line)
        return {key: value for source in reversed(sources) for key, value in source.items()}


def _joined(text: str) -> str:
    """Join the two halves that the parser leaves of an emoji that is spelt as two escapes."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
