"""The JSON Schema that an agent's answer must meet. Unlike a toolset's, it is checked exactly."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from stepwell.core.conditions.values import compile_pattern
from stepwell.core.errors import Location, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.schemas import pointed_at

_MOST_MISTAKES = 5
_CHECK_SECONDS = 2
_NAMING = ("properties", "$defs", "definitions", "dependentSchemas")
_DATA = ("enum", "const", "default", "examples")
_REFUSED = ("patternProperties", "$dynamicRef", "$id", "$schema")
"""The first would run a pattern outside RE2, and the others could lead out of this check."""


def output_schema_problems(schema: dict[str, Json]) -> Iterator[Problem]:
    from jsonschema import Draft202012Validator

    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    if error := next(meta.iter_errors(schema), None):
        yield Problem(tuple(error.path), f"this is not JSON Schema: {error.message[:200]}.")
        return
    for at, key, value in _keywords(plain(schema), ()):
        if key in _REFUSED:
            yield Problem((*at, key), f'"{key}" cannot be used here.')
        elif key == "$ref" and not isinstance(pointed_at(schema, value), dict):
            yield Problem((*at, key), '"$ref" must lead into this schema, as in #/$defs/line.')
        elif key == "pattern":
            try:
                compile_pattern(value, True)
            except ValueError as cause:
                yield Problem((*at, key), f"the pattern is not valid RE2: {cause}.")


def plain(schema: dict[str, Json]) -> dict[str, Json]:
    """Without what a generator puts at the top."""
    return {key: value for key, value in schema.items() if key not in ("$schema", "$id")}


def _keywords(schema: Json, at: Location) -> Iterator[tuple[Location, str, Json]]:
    if isinstance(schema, list):
        for index, member in enumerate(schema):
            yield from _keywords(member, (*at, index))
    for key, value in schema.items() if isinstance(schema, dict) else ():
        yield at, key, value
        if key in _NAMING:
            for name, member in value.items():
                yield from _keywords(member, (*at, key, name))
        elif key not in _DATA:
            yield from _keywords(value, (*at, key))


def mistakes_in(value: Json, schema: dict[str, Json]) -> str | None:
    """In words for the model that gave the value."""
    from jsonschema import Draft202012Validator, ValidationError, validators

    deadline = time.monotonic() + _CHECK_SECONDS

    def follow(validator: Any, reference: str, member: Json, _: Json) -> Iterator[ValidationError]:
        if time.monotonic() > deadline:
            raise TimeoutError
        yield from validator.descend(member, pointed_at(schema, reference))

    def match(_: Any, pattern: str, text: Json, __: Json) -> Iterator[ValidationError]:
        if isinstance(text, str) and not compile_pattern(pattern, True).search(
            text.encode(errors="replace")
        ):
            yield ValidationError(f"it does not match {pattern}")

    extend: Any = validators.extend
    validator = extend(Draft202012Validator, {"$ref": follow, "pattern": match})(schema)
    try:
        errors = list(islice(validator.iter_errors(value), _MOST_MISTAKES))
    except (TimeoutError, RecursionError):
        return "It is too intricate to check against the schema."
    return " ".join(f"At {each.json_path}: {each.message}." for each in errors) or None


def as_object(schema: dict[str, Json]) -> dict[str, Json]:
    """Providers take only objects, so anything else is asked for under the key `result`."""
    if schema.get("type") == "object":
        return schema
    shared: dict[str, Json] = {
        key: schema[key] for key in ("$defs", "definitions") if key in schema
    }
    result = {key: value for key, value in schema.items() if key not in shared}
    return {"type": "object", "properties": {"result": result}, "required": ["result"], **shared}
