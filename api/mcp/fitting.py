"""Cutting answers to fit a model's context. Each cut is marked where it is made."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from urllib.parse import quote
from uuid import UUID

from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json, describe, measure, to_text
from stepwell.core.phrases import suggest
from stepwell.core.view import Encoded, View, members_of, timestamp
from stepwell.resources.payloads.bounding import Omitted
from stepwell.resources.payloads.paging import PayloadPage

ANSWER_CHARACTERS = 40_000

_LARGEST_UNSELECTED = 256 * 1024
"""A larger payload is parsed only if it is selected: a run may hold hundreds of them."""
_LEAST_ROOM = 200
_MARK_ROOM = 60
_PREVIEW_CHARACTERS = 200
_NOTICE = (
    '\n\nThis was cut to fit, wherever it says "[cut:". '
    "get_run and get_job show any part of a record, with `select` and `offset`."
)


def fitted(choose: Callable[[Json], Json], answer: Json) -> str:
    """Return the chosen part of an answer as JSON text, cut to fit."""
    cutter = _Cutter()
    if isinstance(answer, PayloadPage):
        beyond = answer.count - answer.next_offset if answer.next_offset else 0
        kept = cutter.fit(cutter.page(answer), ANSWER_CHARACTERS, beyond)
    else:
        kept = cutter.fit(cutter.parsed(choose(_plain(answer))), ANSWER_CHARACTERS)
    return to_text(kept) + _NOTICE * cutter.has_cut


def fields_of(view: View) -> dict[str, Json]:
    """Return a view's fields by their JSON names, without those that are null.

    The description of an omitted value takes that value's place.
    """
    fields = members_of(view)
    fields |= fields.pop("omitted", {})
    return {key: value for key, value in fields.items() if value is not None}


def url_within_omitted(answer: Json, path: str) -> str | None:
    """Return the address of what a path selects, if the path leads into an omitted value."""
    parts = list(filter(None, path.split("/")))
    while parts and isinstance(answer, dict):
        answer = answer.get(parts.pop(0))
    if not isinstance(answer, Omitted):
        return None
    return "/".join([answer.url, *(quote(part, errors="replace") for part in parts)])


def selected(value: Json, path: str, offset: int) -> Json:
    """Return what a path such as steps/fetch/output/3 leads to, from the offset on.

    A path that leads nowhere raises Invalid.
    """
    for part in filter(None, path.split("/")):
        value, key = _opened(value), part.replace("~1", "/").replace("~0", "~")
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, dict):
            raise Invalid(f'"select" finds no "{key}".{suggest(key, list(islice(value, 50)))}')
        else:
            found = f"a list of {len(value):,}" if isinstance(value, list) else describe(value)
            raise Invalid(f'"select" finds no "{key}" in {found}.')
    value = _opened(value)
    if isinstance(value, dict):
        return dict(islice(value.items(), offset, None))
    return value[offset:] if isinstance(value, list | str) else value


def _opened(value: Json) -> Json:
    return json.loads(b"".join(value.pieces)) if isinstance(value, Encoded) else value


def _plain(value: Json) -> Json:
    match value:
        case Omitted():
            return value
        case View():
            return _plain(fields_of(value))
        case dict():
            return {key: _plain(member) for key, member in value.items()}
        case list():
            return list(map(_plain, value))
        case datetime():
            return timestamp(value)
        case _:
            return str(value) if isinstance(value, UUID) else value


def _size(value: Json, room: int) -> int:
    """Return a value's length as JSON: exact up to `room`, at a cost that grows little past it."""
    return room + 1 if measure(value, room)[0] > room else len(to_text(value))


class _Cutter:
    has_cut = False

    def _mark(self, number: int, what: str) -> str:
        self.has_cut = True
        return f"[cut: {number:,} {what}]"

    def parsed(self, value: Json) -> Json:
        """Parse the stored payloads that are small enough. They are under keys, never in lists."""
        if isinstance(value, dict):
            return {key: self.parsed(member) for key, member in value.items()}
        if isinstance(value, Omitted):
            start = value.preview[:_PREVIEW_CHARACTERS]
            return f"{self._mark(value.size, 'bytes')} It begins: {start}"
        if (
            isinstance(value, Encoded)
            and (size := sum(map(len, value.pieces))) > _LARGEST_UNSELECTED
        ):
            return self._mark(size, "bytes")
        return _opened(value)

    def page(self, page: PayloadPage) -> Json:
        value = _opened(page.value)
        for key, omitted in page.omitted.items():
            value[int(key) - page.offset if page.type == "list" else key] = self.parsed(omitted)
        return value

    def fit(self, value: Json, room: int, beyond: int = 0) -> Json:
        """Cut a value to fit. `beyond` counts the members that it has lost already."""
        if not beyond and _size(value, room) <= room:
            return value
        room -= _MARK_ROOM
        if isinstance(value, dict):
            return self._fit_object(value, room, beyond)
        if isinstance(value, list):
            return self._fit_list(value, room, beyond)
        text = str(value)
        kept = text[: max(room, 0)]
        while kept and len(to_text(kept)) > room:
            kept = kept[: len(kept) * 3 // 4]
        return kept + self._mark(len(text) - len(kept) + beyond, "more characters")

    def _fit_list(self, members: list[Json], room: int, beyond: int) -> list[Json]:
        """Keep as many whole members from the start as fit, or else a part of the first."""
        kept: list[Json] = []
        for member in members:
            if (size := _size(member, room) + 1) > room:
                break
            kept.append(member)
            room -= size
        if not kept and room >= _LEAST_ROOM:
            kept.append(self.fit(members[0], room))
        more = len(members) - len(kept) + beyond
        return [*kept, self._mark(more, "more items")] if more else kept

    def _fit_object(self, members: dict[str, Json], room: int, beyond: int) -> dict[str, Json]:
        """Keep the small members whole, and share the room that is left among the large ones."""
        sizes: dict[str, int] = {}
        spare = room
        for key, member in members.items():
            size, label = _size(member, room), len(to_text(key)) + 2
            if (spare := spare - label - min(size, _LEAST_ROOM)) < 0:
                break
            sizes[key] = size
            room -= label
        kept = dict.fromkeys(sizes)
        for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
            share = max(room // (len(sizes) - done), min(sizes[key], _LEAST_ROOM))
            kept[key] = self.fit(members[key], share)
            room -= len(to_text(kept[key]))
        more = len(members) - len(kept) + beyond
        return kept | {self._mark(more, "more keys"): None} if more else kept
