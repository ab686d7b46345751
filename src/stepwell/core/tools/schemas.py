"""JSON Schemas that others wrote: making them safe to use, and checking arguments against them.

Published ones mix three dialects and break the rules of each. So only keywords that are known and
well formed are kept, and whatever is dropped is left for the service itself to check.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from stepwell.core.conversions import compile_pattern
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json, as_items, describe, to_text
from stepwell.core.phrases import either, suggest
from stepwell.core.tools.base import FILE_SCHEMA
from stepwell.core.tools.marks import MARKER, FieldKind
from stepwell.core.variables.syntax import holds_variable, mentions_in

if TYPE_CHECKING:
    from jsonschema import ValidationError

_MOST_PROBLEMS = 20
_CHECK_SECONDS = 2
_KEYWORDS_ON_SAVING = 2000
"""The most keywords that are checked on saving.

Other saves wait for this one, which may have hundreds of steps. A run checks the rest.
"""
_TYPES = {
    "string": "text", "integer": "a whole number", "number": "a number", "object": "an object",
    "boolean": "true or false", "array": "a list", "null": "null",
}  # fmt: skip
_BOUNDS = {
    "minimum": "at least {}", "maximum": "at most {}",
    "exclusiveMinimum": "more than {}", "exclusiveMaximum": "less than {}",
    "minLength": "at least {} characters long", "maxLength": "at most {} characters long",
    "minItems": "a list of at least {}", "maxItems": "a list of at most {}",
}  # fmt: skip
_PLAIN_KEYWORDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("title", "description", "format", "pattern"), (str,)),
    **dict.fromkeys(_BOUNDS, (int, float)),
    **dict.fromkeys(("const", "default"), (str, int, float, bool)),
    "enum": (list,),
}


def key_of(part: str) -> str:
    """Return the key that one part of a reference spells."""
    return unquote(part).replace("~1", "/").replace("~0", "~")


def pointed_at(document: Json, reference: Json) -> Json:
    """Return what a reference points at, or None if it is broken or leads out of the document."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    with suppress(LookupError, TypeError, ValueError):
        for key in map(key_of, reference.split("/")[1:]):
            document = document[int(key) if isinstance(document, list) else key]
        return document
    return None


def is_file(schema: dict[str, Json]) -> bool:
    """Say whether a schema describes a file, in the words of OpenAPI 3.0 or of 3.1."""
    is_raw = schema.get("contentMediaType") == "application/octet-stream"
    return schema.get("format") == "binary" or (is_raw and "contentEncoding" not in schema)


class SchemaBuilder:
    """Gathers what some schemas of a document refer to, so that the result stands alone."""

    def __init__(self, document: Json, *, takes_files: bool = False) -> None:
        self._document = document
        self._takes_files = takes_files
        self._names: dict[str, str] = {}
        self._waiting: list[str] = []

    def finish(self, root: dict[str, Json]) -> dict[str, Json]:
        definitions = {}
        while self._waiting:
            reference = self._waiting.pop()
            definitions[self._names[reference]] = self.clean(pointed_at(self._document, reference))
        return {**root, "$defs": definitions} if definitions else root

    def clean(self, given: Json) -> dict[str, Json]:
        if not isinstance(given, dict):
            return {}
        if self._takes_files and is_file(given):
            return {**FILE_SCHEMA, "description": str(given.get("description", "A file."))}
        schema = {
            key: value
            for key, value in given.items()
            if type(value) in _PLAIN_KEYWORDS.get(key, ())
        }
        types = as_items(given.get("type"))
        if types and all(isinstance(each, str) and each in _TYPES for each in types):
            schema["type"] = given["type"]
        if schema.get("format") in ("uri", "url"):
            schema[MARKER] = FieldKind.URL.value
        if isinstance(reference := given.get("$ref"), str):
            schema["$ref"] = f"#/$defs/{self._name(reference)}"
        schema |= self._members(given)
        if given.get("nullable") is True:
            return {"anyOf": [schema, {"type": "null"}]}
        return schema

    def _name(self, reference: str) -> str:
        if reference not in self._names:
            last = quote(reference.rpartition("/")[2], errors="replace").replace("%", "")
            self._names[reference] = f"{last.replace('~', '')}-{len(self._names)}"
            self._waiting.append(reference)
        return self._names[reference]

    def _members(self, given: dict[str, Json]) -> dict[str, Json]:
        schema: dict[str, Json] = {}
        # Choices overlap in most real uses of oneOf, whose authors mean anyOf.
        for key, kept_as in (("allOf", "allOf"), ("oneOf", "anyOf"), ("anyOf", "anyOf")):
            if isinstance(given.get(key), list) and given[key]:
                schema[kept_as] = list(map(self.clean, given[key]))
        if isinstance(given.get("items"), dict) and "prefixItems" not in given:
            schema["items"] = self.clean(given["items"])
        properties = given["properties"] if isinstance(given.get("properties"), dict) else {}
        if properties:
            schema["properties"] = {key: self.clean(each) for key, each in properties.items()}
        if isinstance(given.get("required"), list):
            names = (each for each in given["required"] if isinstance(each, str))
            schema["required"] = [n for n in names if not self._is_read_only(properties.get(n))]
        others = None if "patternProperties" in given else given.get("additionalProperties")
        if others is False or isinstance(others, dict):
            schema["additionalProperties"] = others and self.clean(others)
        return schema

    def _is_read_only(self, schema: Json) -> bool:
        """Say whether a property is read-only, and so is required only of responses."""
        if not isinstance(schema, dict):
            return False
        target = pointed_at(self._document, schema.get("$ref"))
        return any(isinstance(each, dict) and each.get("readOnly") for each in (schema, target))


def schema_problems(schema: dict[str, Json], arguments: Json, has_variables: bool) -> list[Problem]:
    """Check arguments against a schema from `SchemaBuilder`.

    A check that takes too long is left to the service.
    """
    from jsonschema import Draft202012Validator, ValidationError, validators

    deadline, applied = time.monotonic() + _CHECK_SECONDS, count()

    def in_time(keyword: Callable[..., Any], *given: Any) -> Any:
        if time.monotonic() > deadline or (has_variables and next(applied) > _KEYWORDS_ON_SAVING):
            raise TimeoutError
        return keyword(*given)

    def follow(validator: Any, reference: str, value: Json, _: Json) -> Iterator[ValidationError]:
        yield from validator.descend(value, schema["$defs"][reference.removeprefix("#/$defs/")])

    def match(_: Any, pattern: str, value: Json, __: Json) -> Iterator[ValidationError]:
        with suppress(ValueError):  # RE2 takes linear time, and has no look-around.
            text = value.encode(errors="replace") if isinstance(value, str) else None
            if text is not None and not compile_pattern(pattern, True).search(text):
                yield ValidationError("pattern")

    extend: Any = validators.extend
    keywords = {**Draft202012Validator.VALIDATORS, "$ref": follow, "pattern": match}
    timed = {name: partial(in_time, keyword) for name, keyword in keywords.items()}
    validator = extend(Draft202012Validator, timed)(schema)
    problems: dict[Problem, None] = {}
    with suppress(TimeoutError, RecursionError):
        errors = (
            each
            for each in validator.iter_errors(arguments)
            if not (has_variables and _awaits_value(each))
        )
        for error in islice(errors, _MOST_PROBLEMS):
            problems |= dict.fromkeys(_explain(error))
    return list(problems)


def _awaits_value(error: "ValidationError") -> bool:
    if error.validator in ("required", "additionalProperties", "type"):
        return holds_variable(error.instance)
    return any(mentions_in(error.instance))


def _explain(error: "ValidationError") -> Iterator[Problem]:
    """Reword an error, since the library's own repeats a value that may be large or secret."""
    location, keyword = tuple(error.absolute_path), str(error.validator)
    value: Json = error.instance
    rule: Json = error.validator_value
    schema: Json = error.schema
    subject = next((f'"{part}"' for part in reversed(location) if isinstance(part, str)), "this")
    if keyword == "required":
        yield from (Problem((*location, k), f'"{k}" is required.') for k in rule if k not in value)
    elif keyword == "additionalProperties":
        known = schema.get("properties", {})
        for key in islice((each for each in value if each not in known), _MOST_PROBLEMS):
            yield Problem((*location, key), f'unknown key "{key}".{suggest(key, known)}')
    elif keyword == "anyOf" and len(rule) == 2 and rule[1] == {"type": "null"} and error.context:
        yield from _explain(error.context[0])
    else:
        yield Problem(location, f"{subject} {_demand(keyword, rule, value)}.")


def _demand(keyword: str, rule: Json, value: Json) -> str:
    if keyword == "type":
        return (
            f"must be {' or '.join(map(_TYPES.__getitem__, as_items(rule)))}, not {describe(value)}"
        )
    if keyword in _BOUNDS:
        return f"must be {_BOUNDS[keyword].format(rule)}"
    if keyword == "enum" and 0 < len(rule) <= _MOST_PROBLEMS:
        return (
            f"must be {either(each if isinstance(each, str) else to_text(each) for each in rule)}"
        )
    return f"must match {rule}" if keyword == "pattern" else "is not in a form that it can take"
