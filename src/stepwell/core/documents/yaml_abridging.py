"""Cutting what has been read out of a YAML text, so that another parser can go on from there.

A parser cannot begin in the middle of a text. But all it needs of the earlier part is the first and
the latest entry of each collection that is still open.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

_DASH = re.compile(" *- +")


class _Place(NamedTuple):
    """The start of a line with which an entry begins."""

    characters: int
    events: int


@dataclass
class _Collection:
    """A mapping or a sequence, or the stream as a collection of documents."""

    start: Any
    members: int = 0
    cut_from: _Place | None = None

    def begins_a_line(self, event: Any, text: str) -> bool:
        """Say whether the event begins an entry, other than the first, on a line of its own."""
        start, mark = self.start, event.start_mark
        if not self.members or getattr(start, "flow_style", False):
            return False
        if isinstance(start, yaml.StreamStartEvent):
            return bool(event.explicit)
        before = text[mark.index - mark.column : mark.index]
        if isinstance(start, yaml.SequenceStartEvent):
            return bool(_DASH.fullmatch(before))
        is_key = self.members % 2 == 0 and event.end_mark.index > mark.index
        return is_key and not start.anchor and before == " " * start.start_mark.column


def abridged(text: str, events: Iterable[Any]) -> tuple[str, int]:
    """Blank the lines of whole entries among these first events of a text.

    Return what is left, whose lines keep their numbers, and how many events it lacks.
    """
    cuts: list[tuple[_Place, _Place]] = []
    around: list[_Collection] = []
    for number, event in enumerate(events):
        if isinstance(event, yaml.CollectionEndEvent | yaml.DocumentEndEvent):
            around.pop()
            continue
        if around and (holder := around[-1]).begins_a_line(event, text):
            place = _Place(event.start_mark.index - event.start_mark.column, number)
            holder.cut_from = holder.cut_from or place
            while cuts and cuts[-1][0] >= holder.cut_from:
                cuts.pop()
            cuts.append((holder.cut_from, place))
        if around:
            around[-1].members += 1
        if not isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            around.append(_Collection(event))
    pieces, at = [], 0
    for start, end in cuts:
        blank_lines = "\n" * text.count("\n", start.characters, end.characters)
        pieces += [text[at : start.characters], blank_lines]
        at = end.characters
    return "".join([*pieces, text[at:]]), sum(end.events - start.events for start, end in cuts)
