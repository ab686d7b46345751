"""Filling in the variables of a tool's arguments, as the kind of each field needs."""

import html
from collections import defaultdict
from collections.abc import Iterable, Mapping

from stepwell.core.errors import Location
from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_items, type_of
from stepwell.core.tools.marks import FieldKind, Marked, Marks, Markup
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import holds_variable, parse_text, whole_variable
from stepwell.core.variables.urls import resolve_url

_URL_KINDS = (FieldKind.URL, FieldKind.JPEG_URL)


def replaced(value: Json, changes: Mapping[Location, Json]) -> Json:
    """Return a copy with a new value at each of these locations."""
    if () in changes:
        return changes[()]
    below: dict[str | int, dict[Location, Json]] = defaultdict(dict)
    for location, new in changes.items():
        below[location[0]][location[1:]] = new
    copy = value.copy()
    for key, inner in below.items():
        copy[key] = replaced(value[key], inner)
    return copy


def _is_markup(kind: FieldKind | Markup) -> bool:
    return kind is FieldKind.HTML or isinstance(kind, Markup)


def _escaped(kind: FieldKind | Markup, text: str) -> str:
    return kind.escape(text, "") if isinstance(kind, Markup) else html.escape(text)


def escaped_markup(marks: Marks, data: Json) -> dict[Location, str]:
    """Return what the fields for markup must hold, if their text is to show as it is."""
    return _escaped_among(marks.among(data))


def _escaped_among(
    fields: Iterable[tuple[Location, FieldKind | Markup, Json]],
) -> dict[Location, str]:
    return {
        location: _escaped(kind, value)
        for location, kind, value in fields
        if _is_markup(kind) and isinstance(value, str)
    }


def linked_files(marks: Marks, arguments: Json) -> Marked:
    """Yield the files that stand in URL fields."""
    for location, kind, value in marks.among(arguments):
        match value:
            case [file] | file if kind in _URL_KINDS and is_file_reference(file):
                yield location, kind, file


def fill(marks: Marks, template: dict[str, Json], variables: Variables) -> dict[str, Json]:
    """Give each field its value. `arguments_for` adds what depends on the request as a whole."""
    written = {location: (kind, text) for location, kind, text in marks.among(template)}
    filled = {
        location: _fill_text(kind, text, variables)
        for location, (kind, text) in written.items()
        if holds_variable(text) and _makes_text(kind, text, variables)
    }
    # What was filled in is data, and must not be read for variables.
    arguments: Json = variables.resolve(replaced(template, dict.fromkeys(filled)))
    fields = list(marks.among(arguments))
    # One variable may give a whole list or object, with fields for markup inside it.
    filled |= _escaped_among(field for field in fields if field[0] not in written)
    for location, kind, value in fields:
        if kind is FieldKind.FILE and isinstance(value, list) and len(value) == 1:
            filled[location] = value[0]  # A step's whole output is a list.
    return dict(replaced(arguments, filled))


def _makes_text(kind: FieldKind | Markup, text: str, variables: Variables) -> bool:
    """Say whether a field is filled in as text.

    A whole variable may instead be a file for a URL field, or be unresolved and left out.
    """
    if kind not in (*_URL_KINDS, FieldKind.TEXT) or not (path := whole_variable(text)):
        return kind is not FieldKind.FILE
    value = variables.look_up(path, quietly=True)
    if kind is FieldKind.TEXT:
        return type_of(value) == "number" or any(map(is_file_reference, as_items(value)))
    return isinstance(value, str)


def _fill_text(kind: FieldKind | Markup, text: str, variables: Variables) -> str:
    if isinstance(kind, Markup):
        filled = ""
        for part in parse_text(text):
            filled += (
                part if isinstance(part, str) else kind.escape(variables.text_of(part), filled)
            )
        return filled
    if kind is FieldKind.HTML:
        return variables.interpolate(text, html.escape)
    return resolve_url(text, variables) if kind in _URL_KINDS else variables.interpolate(text)
