"""Fields that a tool's schema marks, and filling in their variables as each kind needs."""

import html
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from functools import partial

from stepwell.core.errors import Location
from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_items, type_of
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.slack import resolve_slack_text
from stepwell.core.variables.syntax import holds_variable, whole_variable
from stepwell.core.variables.urls import resolve_url

MARKER = "x-stepwell"
"""The key under which a field's JSON Schema has its `FieldKind`."""


class FieldKind(StrEnum):
    TEXT = "text"
    """It takes nothing but text. No schema says so with a marker."""
    HTML = "html"
    """Its variables are escaped."""
    SLACK = "slack"
    """Its variables cannot mention anyone or disguise a link."""
    URL = "url"
    """Its variables are encoded, and a file becomes a public link."""
    JPEG_URL = "jpeg-url"
    """A URL, at which a file is a JPEG."""
    FILE = "file"
    """It takes references, and the tool reads their content."""


_URL_KINDS = (FieldKind.URL, FieldKind.JPEG_URL)
_ESCAPES: dict[FieldKind, Callable[[str], str]] = {
    FieldKind.HTML: html.escape,
    FieldKind.SLACK: partial(html.escape, quote=False),
}

Schema = dict[str, Json]


def marked(schema: Schema, arguments: Json) -> Iterator[tuple[Location, FieldKind, Json]]:
    """Each argument whose field has a kind. Only what the schema describes is looked into."""

    def within(
        given: list[Schema], value: Json, at: Location
    ) -> Iterator[tuple[Location, FieldKind, Json]]:
        schemas = list(_applying(given, schema.get("$defs", {})))
        if kind := next((each[MARKER] for each in schemas if MARKER in each), None):
            yield at, FieldKind(kind), value
        elif isinstance(value, str):
            types = {type_ for each in schemas for type_ in as_items(each.get("type"))}
            if types - {"null"} == {"string"}:
                yield at, FieldKind.TEXT, value
        elif isinstance(value, dict):
            properties = [each["properties"] for each in schemas if "properties" in each]
            others = [
                other
                for each in schemas
                if isinstance(other := each.get("additionalProperties"), dict)
            ]
            for key in value if properties or others else ():
                if inner := [each[key] for each in properties if key in each] or others:
                    yield from within(inner, value[key], (*at, key))
        elif isinstance(value, list):
            inner = [each["items"] for each in schemas if "items" in each]
            for index, member in enumerate(value if inner else ()):
                yield from within(inner, member, (*at, index))

    return within([schema], arguments, ())


def _applying(schemas: list[Schema], definitions: dict[str, Schema]) -> Iterator[Schema]:
    """These, and all that they refer to or combine, each once."""
    waiting, seen = list(schemas), set()
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            waiting += [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
            if "$ref" in schema:
                waiting.append(definitions[schema["$ref"].removeprefix("#/$defs/")])


def replaced(value: Json, changes: Mapping[Location, Json]) -> Json:
    """A copy with a new value at each of these locations."""
    if () in changes:
        return changes[()]
    below: dict[str | int, dict[Location, Json]] = defaultdict(dict)
    for location, new in changes.items():
        below[location[0]][location[1:]] = new
    copy = value.copy()
    for key, inner in below.items():
        copy[key] = replaced(value[key], inner)
    return copy


def escaped_markup(schema: Schema, data: Json) -> dict[Location, str]:
    """What its fields for markup must hold, if their text is to show as it is."""
    return {
        location: _ESCAPES[kind](value)
        for location, kind, value in marked(schema, data)
        if kind in _ESCAPES and isinstance(value, str)
    }


def linked_files(schema: Schema, arguments: Json) -> Iterator[tuple[Location, FieldKind, Json]]:
    """The files that stand in URL fields."""
    for location, kind, value in marked(schema, arguments):
        match value:
            case [file] | file if kind in _URL_KINDS and is_file_reference(file):
                yield location, kind, file


def fill(schema: Schema, template: dict[str, Json], variables: Variables) -> dict[str, Json]:
    """The arguments that a step's `with` comes to."""
    written = {location: (kind, text) for location, kind, text in marked(schema, template)}
    is_a_change = str(template.get("method", "GET")).upper() not in ("GET", "HEAD")
    filled = {
        location: _fill_text(kind, text, variables, is_a_change)
        for location, (kind, text) in written.items()
        if holds_variable(text) and _makes_text(kind, text, variables)
    }
    # What was filled in is data, and must not be read for variables.
    arguments: Json = variables.resolve(replaced(template, dict.fromkeys(filled)))
    # One variable may give a whole list or object, with fields for markup inside it.
    filled |= {
        at: text for at, text in escaped_markup(schema, arguments).items() if at not in written
    }
    for location, kind, value in marked(schema, arguments):
        if kind is FieldKind.FILE and isinstance(value, list) and len(value) == 1:
            filled[location] = value[0]  # A step's whole output is a list.
    return dict(replaced(arguments, filled))


def _makes_text(kind: FieldKind, text: str, variables: Variables) -> bool:
    """A whole variable may also be a file for a URL field, or be unresolved and left out."""
    if kind not in (*_URL_KINDS, FieldKind.TEXT) or not (path := whole_variable(text)):
        return kind is not FieldKind.FILE
    value = variables.look_up(path, quietly=True)
    if kind is FieldKind.TEXT:
        return type_of(value) == "number" or any(map(is_file_reference, as_items(value)))
    return isinstance(value, str)


def _fill_text(kind: FieldKind, text: str, variables: Variables, is_a_change: bool) -> str:
    if kind is FieldKind.TEXT:
        return variables.interpolate(text)
    if kind is FieldKind.HTML:
        return variables.interpolate(text, _ESCAPES[kind])
    if kind is FieldKind.SLACK:
        return resolve_slack_text(text, variables)
    return resolve_url(text, variables, is_a_change=is_a_change)
