"""Reading an OpenAPI document, and keeping the part of it that describes requests."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from yaml import CBaseLoader, MarkedYAMLError, YAMLError, events, parse

from stepwell.core import limits
from stepwell.core.documents.scalars import plain_value
from stepwell.core.jsonvalue import Json, decode, measure
from stepwell.core.phrases import megabytes
from stepwell.core.tools.schemas import key_of, pointed_at

DOCUMENT_BYTES = 32 * limits.MIB
METHODS = ("get", "put", "post", "delete", "options", "head", "patch")

_TOO_DEEP = f"it nests deeper than the limit of {limits.NESTING} levels"
_OF_A_PATH = ("$ref", "parameters", "servers")
_OF_AN_OPERATION = (*_OF_A_PATH, "operationId", "summary", "description", "requestBody")


def read_document(given: str | dict[str, Json]) -> dict[str, Json]:
    """Read an OpenAPI document from JSON, YAML or an object. Raises ValueError with the cause."""
    document = _parse(given) if isinstance(given, str) else given
    if not isinstance(document, dict) or not str(document.get("openapi")).startswith("3"):
        is_old = isinstance(document, dict) and "swagger" in document
        raise ValueError(
            "it is Swagger 2.0. Convert it to OpenAPI 3" if is_old else 'it lacks "openapi: 3.x"'
        )
    if measure(document, DOCUMENT_BYTES)[0] > DOCUMENT_BYTES:
        raise ValueError(f"it is larger than the limit of {megabytes(DOCUMENT_BYTES)}")
    if not isinstance(document.get("paths"), dict):
        raise ValueError('it has no "paths"')
    return document


def _parse(text: str) -> Json:
    if text.lstrip().startswith(("{", "//", "/*")):
        try:
            return decode(text)
        except ValueError as error:
            raise ValueError(f"it is not valid JSON: {error}") from None
    try:
        # The reader of definitions is too strict for others' files, and too slow for large ones.
        stream = parse(text, CBaseLoader)
        first = next((each for each in stream if isinstance(each, events.NodeEvent)), None)
        return first and _value(first, stream, {}, 0)
    except MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has a limit too.
            raise ValueError(_TOO_DEEP) from None
        line = error.problem_mark.line + 1
        raise ValueError(f"it is not valid YAML at line {line}: {error.problem}") from None
    except YAMLError:
        raise ValueError("it holds a control character, which YAML does not allow") from None


def _value(event: Any, stream: Iterator[Any], anchors: dict[str, Json], depth: int) -> Json:
    if isinstance(event, events.AliasEvent):
        return anchors.get(event.anchor)
    if depth > limits.NESTING:
        raise ValueError(_TOO_DEEP)
    value: Json
    if isinstance(event, events.ScalarEvent):
        value = event.value
        with suppress(ValueError):
            value = value if event.style else plain_value(value)
    elif isinstance(event, events.SequenceStartEvent):
        value = []
        while not isinstance(member := next(stream), events.SequenceEndEvent):
            value.append(_value(member, stream, anchors, depth + 1))
    else:
        value = {}
        while not isinstance(key := next(stream), events.MappingEndEvent):
            if not isinstance(key, events.ScalarEvent):
                raise ValueError(f"the key at line {key.start_mark.line + 1} is not text")
            value[key.value] = _value(next(stream), stream, anchors, depth + 1)
        if isinstance(value.get("<<"), dict):
            value = value.pop("<<") | value
    if event.anchor:
        anchors[event.anchor] = value
    return value


def trimmed(document: dict[str, Json]) -> dict[str, Json]:
    """Return the document without responses and their schemas, which are most of a large one."""
    paths = {
        path: {
            key: _only(part, _OF_AN_OPERATION) if key in METHODS else part
            for key, part in _only(item, (*_OF_A_PATH, *METHODS)).items()
        }
        for path, item in document["paths"].items()
    }
    kept: dict[str, Json] = {**_only(document, ("openapi", "servers")), "paths": paths}
    waiting: list[Json] = [paths]
    followed: set[str] = set()
    while waiting:
        value = waiting.pop()
        waiting += value if isinstance(value, list) else ()
        if isinstance(value, dict):
            waiting += value.values()
            reference = value.get("$ref")
            if (target := pointed_at(document, reference)) and reference not in followed:
                followed.add(value["$ref"])
                waiting.append(target)
    for reference in sorted(followed):  # The same file must give the same definition each time.
        _copy_branch(document, kept, reference.split("/")[1:4])
    return kept


def _only(value: Json, keys: tuple[str, ...]) -> dict[str, Json]:
    return {key: value[key] for key in value if key in keys} if isinstance(value, dict) else {}


def _copy_branch(source: Json, target: dict[str, Json], parts: list[str]) -> None:
    """Copy what lies at a path of up to three levels, as in #/components/schemas/Pet."""
    for index, part in enumerate(parts, start=1):
        source, key = pointed_at(source, f"#/{part}"), key_of(part)
        if index == len(parts) or not isinstance(source, dict):
            target[key] = source
            return
        target = target.setdefault(key, {})
