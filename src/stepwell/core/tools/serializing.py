"""Putting an operation's arguments where its OpenAPI document says that they go."""

from collections.abc import Iterator
from urllib.parse import quote, urlencode

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_items, as_text, to_text
from stepwell.core.tools.openapi import PLACEHOLDER, Operation

Pairs = Iterator[tuple[str, Json]]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}


def target_of(operation: Operation, arguments: dict[str, Json]) -> str:
    """Return the path and the query of an operation's request."""
    in_path = {
        name: _joined(value, spec) for name, value, spec in _in("path", operation, arguments)
    }

    def filled(name: str) -> str:
        # An empty one would turn a request about one thing into one about the whole collection.
        if in_path.get(name, "").strip() in ("", ".", ".."):
            message = f'"{name}" is part of the path, so it cannot be empty, "." or "..".'
            raise Failure("unsafe_url", message, is_permanent=True)
        return quote(in_path[name], safe=",:@", errors="replace")

    path = PLACEHOLDER.sub(lambda match: filled(match[1]), operation.path.partition("#")[0])
    query = encoded(pair for each in _in("query", operation, arguments) for pair in _pairs(*each))
    return f"{path}{'&' if '?' in path else '?'}{query}" if query else path


def headers_of(operation: Operation, arguments: dict[str, Json]) -> dict[str, Json]:
    headers = {
        name: _joined(value, spec) for name, value, spec in _in("header", operation, arguments)
    }
    cookies = [
        encoded(iter([(name, _joined(value, spec))]))
        for name, value, spec in _in("cookie", operation, arguments)
    ]
    return headers | ({"cookie": "; ".join(cookies)} if cookies else {})


def form_of(operation: Operation, body: dict[str, Json]) -> Pairs:
    encodings = operation.media.get("encoding")
    for name, value in body.items():
        encoding = encodings.get(name) if isinstance(encodings, dict) else None
        if isinstance(encoding, dict) and {"style", "explode"} & set(encoding):
            yield from _pairs(name, value, encoding)
        else:
            yield from ((name, each) for each in as_items(value))


def encoded(pairs: Pairs) -> str:
    return urlencode([(k, as_text(v)) for k, v in pairs], quote_via=quote, errors="replace")


def _in(
    place: str, operation: Operation, arguments: dict[str, Json]
) -> Iterator[tuple[str, Json, dict[str, Json]]]:
    for key, parameter in operation.parameters.items():
        if parameter.place == place and (value := arguments.get(key)) is not None:
            is_json = "content" in parameter.spec
            yield parameter.name, to_text(value) if is_json else value, parameter.spec


def _joined(value: Json, spec: dict[str, Json]) -> str:
    if isinstance(value, dict):
        between = "=" if spec.get("explode") else ","
        value = [f"{key}{between}{as_text(each)}" for key, each in value.items()]
    return _DELIMITERS.get(str(spec.get("style")), ",").join(map(as_text, as_items(value)))


def _pairs(name: str, value: Json, spec: dict[str, Json]) -> Pairs:
    style = spec.get("style", "form")
    if style == "deepObject":
        yield from _bracketed(name, value)
    elif not spec.get("explode", style == "form"):
        yield name, _joined(value, spec)
    elif isinstance(value, dict):
        yield from value.items()
    else:
        yield from ((name, each) for each in as_items(value))


def _bracketed(name: str, value: Json) -> Pairs:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", member)
    elif value is not None:
        yield name, value
