"""Reading the body of a request. What is large is left as JSON, so it can leave a subprocess."""

import codecs
from collections.abc import Collection
from urllib.parse import parse_qsl

from stepwell.core import limits
from stepwell.core.errors import Malformed, TooLarge
from stepwell.core.jsonvalue import (
    Json,
    RawJson,
    decode,
    encode,
    has_more_values_than,
    raw_if_large,
)

MOST_VALUES = 100_000


def read_fields(data: bytes, nesting: int, raw_keys: Collection[str] | None) -> Json:
    """Parse the JSON of an API request. Raises ValueError with the cause, or TooLarge.

    Only the fields named by `raw_keys` are left as JSON if they are large. None names them all.
    """
    fields = decode(data, nesting)
    if len(data) > RawJson.FROM_BYTES:
        _leave_raw(fields, raw_keys)
        _require_few_values(fields)
    return fields


def read_tool_call(data: bytes) -> tuple[bytes, Json]:
    """Split an MCP message into the arguments of its call, if it has any, and the JSON of the rest.

    Raises ValueError with the cause, or TooLarge.
    """
    message, arguments = decode(data, limits.NESTING + 2), None
    match message:
        case {"method": "tools/call", "params": {"arguments": dict()}}:
            arguments = message["params"].pop("arguments")
    _leave_raw(arguments, ["input"])
    _require_few_values([message, arguments])
    return encode(message), arguments


def read_values(texts: dict[str, str]) -> dict[str, Json]:
    """Parse the fields of a gRPC request that hold JSON. Raises Malformed or TooLarge."""
    values = {}
    for name, text in texts.items():
        try:
            values[name] = decode(text)
        except ValueError as error:
            raise Malformed(f'"{name}" is not valid JSON: {error}.') from None
    if sum(map(len, texts.values())) > RawJson.FROM_BYTES:
        _leave_raw(values, ["input_json", "message_json", "body_json"])
        _require_few_values(values)
    return values


def _leave_raw(fields: Json, keys: Collection[str] | None) -> None:
    if isinstance(fields, dict):
        for key in fields.keys() if keys is None else fields.keys() & keys:
            fields[key] = raw_if_large(fields[key])


def _require_few_values(fields: Json) -> None:
    """Refuse fields that would take long merely to be validated. Raises TooLarge."""
    if has_more_values_than(MOST_VALUES, fields):
        raise TooLarge(
            f"The request is over the limit of {MOST_VALUES:,} values "
            "outside its input, message, body, rows or definitions."
        )


def read_webhook(content_type: str, raw: bytes) -> Json:
    """Turn what a webhook trigger was sent into a run's input. Raises ValueError."""
    value = _parse(content_type, raw)
    input_ = value if isinstance(value, dict | list) else {"body": value}
    return raw_if_large(input_) if len(raw) > RawJson.FROM_BYTES else input_


def _parse(content_type: str, raw: bytes) -> Json:
    if not raw.strip():
        return {}
    if is_form(content_type, raw):
        return parse_form(raw)
    if "json" in content_type or _looks_like_json(raw):
        try:
            return decode(raw)
        except ValueError:
            # Browsers send JSON as plain text, but plain text may also just begin with a bracket.
            if not content_type.startswith("text/plain"):
                raise
    return raw.decode("utf-8-sig")


def parse_form(body: bytes) -> dict[str, Json]:
    """Parse a form, in which a field that comes several times is a list. Raises ValueError."""
    return fields_of(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))


def fields_of(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    fields: dict[str, list[Json]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def is_form(content_type: str, body: bytes) -> bool:
    """Say whether a body is a form. curl calls everything one, so JSON under that type is JSON."""
    return "x-www-form-urlencoded" in content_type.lower() and not _looks_like_json(body)


def _looks_like_json(body: bytes) -> bool:
    return body.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))
