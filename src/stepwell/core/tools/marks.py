"""The kinds that a tool's schema gives its fields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import get_args

from pydantic import BaseModel, GetJsonSchemaHandler
from pydantic_core import CoreSchema

from stepwell.core.errors import Location
from stepwell.core.jsonvalue import Json, as_items

Schema = dict[str, Json]

MARKER = "x-stepwell"
"""The key under which a field's JSON Schema has its `FieldKind`, or the name of its `Markup`."""


class FieldKind(StrEnum):
    TEXT = "text"
    """The field takes nothing but text. No schema says so with a marker."""
    HTML = "html"
    """The field is HTML, so its variables are escaped."""
    URL = "url"
    """The field is a URL, so its variables are encoded, and a file becomes a public link."""
    JPEG_URL = "jpeg-url"
    """The field is a URL, and a file in it is served as a JPEG."""
    FILE = "file"
    """The field takes file references, and the tool reads their content."""
    SECRET = "secret"
    """The field holds the name of a secret, in a connection."""


@dataclass(frozen=True)
class Markup:
    """Annotates a text field in an app's own markup, where a variable must stay plain text."""

    name: str
    """The marker in the field's JSON Schema."""
    escape: Callable[[str, str], str]
    """A function of a value and all the text before it, which returns the value escaped."""

    def __get_pydantic_json_schema__(
        self, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> Schema:
        return handler(core_schema) | {MARKER: self.name}


def markups_in(model: type[BaseModel]) -> dict[str, Markup]:
    """Find the markups that annotate a model's fields, at any depth."""
    found: dict[str, Markup] = {}
    waiting: list[object] = [model]
    seen: set[type] = set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, Markup):
            found[each.name] = each
        elif isinstance(each, type) and issubclass(each, BaseModel):
            for field in () if each in seen else each.model_fields.values():
                waiting += [field.annotation, *field.metadata]
            seen.add(each)
        else:
            waiting += get_args(each)
    return found


@dataclass(frozen=True)
class _Place:
    """What some schemas together say of one value."""

    kind: FieldKind | Markup | None
    is_text: bool
    properties: list[dict[str, Schema]]
    others: list[Schema]
    items: list[Schema]

    @classmethod
    def under(cls, schemas: list[Schema], markups: Mapping[str, Markup]) -> "_Place":
        types = {type_ for each in schemas for type_ in as_items(each.get("type"))}
        others = [each.get("additionalProperties") for each in schemas]
        markers = (each[MARKER] for each in schemas if MARKER in each)
        return cls(
            next((markups.get(marker) or FieldKind(marker) for marker in markers), None),
            types - {"null"} == {"string"},
            [each["properties"] for each in schemas if "properties" in each],
            [each for each in others if isinstance(each, dict)],
            [each["items"] for each in schemas if "items" in each],
        )


Marked = Iterator[tuple[Location, FieldKind | Markup, Json]]


class Marks:
    """Finds the kinds of a tool's arguments by its schema.

    It reads each part of the schema once, since every call of a tool asks several times.
    """

    def __init__(self, schema: Schema, markups: Mapping[str, Markup] | None = None) -> None:
        self._markups = markups or {}
        self._schema = schema
        self._places: dict[tuple[int, ...], _Place] = {}

    def among(self, arguments: Json) -> Marked:
        """Yield each argument whose field has a kind.

        Only what the schema describes is looked into.
        """
        return self._within([self._schema], arguments, ())

    def _within(self, schemas: list[Schema], value: Json, at: Location) -> Marked:
        if not (place := self._places.get(ids := tuple(map(id, schemas)))):
            applying = list(_applying(schemas, self._schema.get("$defs", {})))
            place = self._places[ids] = _Place.under(applying, self._markups)
        if place.kind:
            yield at, place.kind, value
        elif isinstance(value, str) and place.is_text:
            yield at, FieldKind.TEXT, value
        elif isinstance(value, dict) and (place.properties or place.others):
            for key, member in value.items():
                if inner := [each[key] for each in place.properties if key in each] or place.others:
                    yield from self._within(inner, member, (*at, key))
        elif isinstance(value, list) and place.items:
            for index, member in enumerate(value):
                yield from self._within(place.items, member, (*at, index))


def _applying(schemas: list[Schema], definitions: dict[str, Schema]) -> Iterator[Schema]:
    """Yield these schemas, and all that they refer to or combine, each once."""
    waiting, seen = list(schemas), set()
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            waiting += [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
            if "$ref" in schema:
                waiting.append(definitions[schema["$ref"].removeprefix("#/$defs/")])
