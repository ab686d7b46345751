"""The kinds that a tool's schema gives its fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from stepwell.core.errors import Location
from stepwell.core.jsonvalue import Json, as_items

Schema = dict[str, Json]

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


@dataclass(frozen=True)
class _Place:
    """What some schemas together say of one value."""

    kind: FieldKind | None
    is_text: bool
    properties: list[dict[str, Schema]]
    others: list[Schema]
    items: list[Schema]

    @classmethod
    def under(cls, schemas: list[Schema]) -> "_Place":
        types = {type_ for each in schemas for type_ in as_items(each.get("type"))}
        others = [each.get("additionalProperties") for each in schemas]
        return cls(
            next((FieldKind(each[MARKER]) for each in schemas if MARKER in each), None),
            types - {"null"} == {"string"},
            [each["properties"] for each in schemas if "properties" in each],
            [each for each in others if isinstance(each, dict)],
            [each["items"] for each in schemas if "items" in each],
        )


Marked = Iterator[tuple[Location, FieldKind, Json]]


class Marks:
    """It reads each part of the schema once, since every call of a tool asks several times."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._places: dict[tuple[int, ...], _Place] = {}

    def among(self, arguments: Json) -> Marked:
        """Each argument whose field has a kind. Only what the schema describes is looked into."""
        return self._within([self._schema], arguments, ())

    def _within(self, schemas: list[Schema], value: Json, at: Location) -> Marked:
        if not (place := self._places.get(ids := tuple(map(id, schemas)))):
            applying = list(_applying(schemas, self._schema.get("$defs", {})))
            place = self._places[ids] = _Place.under(applying)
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
    """These, and all that they refer to or combine, each once."""
    waiting, seen = list(schemas), set()
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            waiting += [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
            if "$ref" in schema:
                waiting.append(definitions[schema["$ref"].removeprefix("#/$defs/")])
