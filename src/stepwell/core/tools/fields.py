"""Fields that a tool's schema marks, and filling in their variables as each kind needs."""

import html
from collections.abc import Iterator
from enum import StrEnum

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
            for key in value if properties else ():
                if inner := [each[key] for each in properties if key in each]:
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
            waiting += [*schema.get("anyOf", ()), *schema.get("allOf", ())]
            if "$ref" in schema:
                waiting.append(definitions[schema["$ref"].removeprefix("#/$defs/")])


def replaced(value: Json, location: Location, new: Json) -> Json:
    """A copy with `new` at the location."""
    if not location:
        return new
    copy = value.copy()
    copy[location[0]] = replaced(value[location[0]], location[1:], new)
    return copy


def linked_files(schema: Schema, arguments: Json) -> Iterator[tuple[Location, FieldKind, Json]]:
    """The files that stand in URL fields."""
    for location, kind, value in marked(schema, arguments):
        match value:
            case [file] | file if kind in _URL_KINDS and is_file_reference(file):
                yield location, kind, file


def fill(schema: Schema, template: dict[str, Json], variables: Variables) -> dict[str, Json]:
    """The arguments that a step's `with` comes to."""
    filled = {
        location: _fill_text(kind, text, variables)
        for location, kind, text in marked(schema, template)
        if holds_variable(text) and _makes_text(kind, text, variables)
    }
    for location in filled:  # What was filled in is data, and must not be read for variables.
        template = replaced(template, location, None)
    arguments: Json = variables.resolve(template)
    for location, kind, value in marked(schema, arguments):
        if kind is FieldKind.FILE and isinstance(value, list) and len(value) == 1:
            filled[location] = value[0]  # A step's whole output is a list.
    for location, value in filled.items():
        arguments = replaced(arguments, location, value)
    return dict(arguments)


def _makes_text(kind: FieldKind, text: str, variables: Variables) -> bool:
    """A whole variable may also be a file for a URL field, or be unresolved and left out."""
    if kind not in (*_URL_KINDS, FieldKind.TEXT) or not (path := whole_variable(text)):
        return kind is not FieldKind.FILE
    value = variables.look_up(path, quietly=True)
    if kind is FieldKind.TEXT:
        return type_of(value) == "number" or any(map(is_file_reference, as_items(value)))
    return isinstance(value, str)


def _fill_text(kind: FieldKind, text: str, variables: Variables) -> str:
    if kind is FieldKind.TEXT:
        return variables.interpolate(text)
    if kind is FieldKind.HTML:
        return variables.interpolate(text, html.escape)
    if kind is FieldKind.SLACK:
        return resolve_slack_text(text, variables)
    return resolve_url(text, variables)
