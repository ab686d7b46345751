"""The JSON Schema that an agent's answer must meet. Unlike a toolset's, it is checked exactly."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from stepwell.core.conversions import compile_pattern
from stepwell.core.errors import Location, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.schemas import key_of, pointed_at

_MOST_MISTAKES = 5
_CHECK_SECONDS = 2
_ONE = (
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_SEVERAL = (
    *("properties", "$defs", "definitions", "dependentSchemas"),
    *("allOf", "anyOf", "oneOf", "prefixItems"),
)
_REFUSED = ("patternProperties", "$dynamicRef", "$id", "$schema")
"""The keywords that a schema may not use.

The first would run a pattern outside RE2, and the others could lead out of this check.
"""


def output_schema_problems(schema: dict[str, Json]) -> Iterator[Problem]:
    from jsonschema import Draft202012Validator

    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    if error := next(meta.iter_errors(schema), None):
        yield Problem(tuple(error.path), f"this is not JSON Schema: {error.message[:200]}.")
        return
    subschemas = dict(_subschemas(plain(schema), ()))
    places = {tuple(map(str, at)) for at in subschemas}
    for at, each in subschemas.items():
        yield from (
            Problem((*at, key), f'"{key}" cannot be used here.') for key in _REFUSED if key in each
        )
        start, *keys = each.get("$ref", "#").split("/")
        if start != "#" or tuple(map(key_of, keys)) not in places:
            yield Problem(
                (*at, "$ref"), '"$ref" must lead to a schema in this one, as #/$defs/line does.'
            )
        try:
            compile_pattern(each.get("pattern", ""), True)
        except ValueError as cause:
            yield Problem((*at, "pattern"), f"the pattern is not valid RE2: {cause}.")


def plain(schema: dict[str, Json]) -> dict[str, Json]:
    """Return the schema without the `$schema` and `$id` that a generator puts at the top."""
    return {key: value for key, value in schema.items() if key not in ("$schema", "$id")}


def _subschemas(schema: Json, at: Location) -> Iterator[tuple[Location, dict[str, Json]]]:
    """Yield the subschemas, but only at places that the check against the metaschema covers."""
    if not isinstance(schema, dict):
        return
    yield at, schema
    for key, value in schema.items():
        if key in _ONE:
            yield from _subschemas(value, (*at, key))
        elif key in _SEVERAL:
            for name, member in enumerate(value) if isinstance(value, list) else value.items():
                yield from _subschemas(member, (*at, key, name))


def mistakes_in(value: Json, schema: dict[str, Json]) -> str | None:
    """Describe to the model how its value fails the schema, or return None if it does not."""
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
    """Return the schema as that of an object, since providers take nothing else.

    Any other value is asked for under the key `result`.
    """
    if schema.get("type") == "object":
        return schema
    shared: dict[str, Json] = {
        key: schema[key] for key in ("$defs", "definitions") if key in schema
    }
    result = {key: value for key, value in schema.items() if key not in shared}
    return {"type": "object", "properties": {"result": result}, "required": ["result"], **shared}
