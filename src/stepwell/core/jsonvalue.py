"""JSON that comes back exactly: whole integers, key order and every character."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn, TypeAlias

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.phrases import megabytes

Json: TypeAlias = Any

_CONTAINERS = (list, dict)


@dataclass(eq=False)
class RawJson:
    """A large object or list as `encode` gave it, which the API passes on and never decodes."""

    FROM_BYTES: ClassVar[int] = 128 * 1024

    data: bytes
    gaps: bytes | None = field(default=None, kw_only=True)
    """Where it has gaps, as its payload stores that."""

    def free(self) -> None:
        del self.data


class _HoldsRawJson(TypeError):
    pass


def _refuse_unknown(value: object) -> NoReturn:
    error = _HoldsRawJson if isinstance(value, RawJson) else TypeError
    raise error(f"{type(value).__name__} cannot be written as JSON")


_encoder = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_refuse_unknown
)


def to_text(value: Json) -> str:
    return _encoder.encode(value)


def encode(value: Json) -> bytes:
    """Write a value as compact JSON. Any RawJson in it is put in as it is."""
    if isinstance(value, RawJson):
        return value.data
    try:
        # UTF-8 has no lone surrogates; backslashreplace writes them as JSON's own escapes.
        return to_text(value).encode("utf-8", "backslashreplace")
    except _HoldsRawJson:
        if isinstance(value, dict):
            pairs = (b"%b:%b" % (encode(key), encode(member)) for key, member in value.items())
            return b"{%b}" % b",".join(pairs)
        return b"[%b]" % b",".join(map(encode, value))


def raw_if_large(value: Json) -> Json:
    is_large = isinstance(value, _CONTAINERS) and len(data := encode(value)) > RawJson.FROM_BYTES
    return RawJson(data) if is_large else value


def with_raw_members(stored: str) -> dict[str, Json]:
    """Decode a stored object, but leave its large members as RawJson."""
    members: dict[str, Json] = json.loads(stored)
    if len(stored) <= RawJson.FROM_BYTES:
        return members
    return {key: raw_if_large(member) for key, member in members.items()}


def decoded(value: Json) -> Json:
    """Return a value that may be RawJson as an ordinary one."""
    return json.loads(value.data) if isinstance(value, RawJson) else value


def raw_size(value: Json) -> int:
    """Return the number of bytes that `decoded` would have to read."""
    return len(value.data) if isinstance(value, RawJson) else 0


def decode(data: bytes | str, nesting: int = limits.NESTING) -> Json:
    """Parse JSON from outside. Raises ValueError with the cause."""
    too_deep = ValueError(f"it nests deeper than the limit of {limits.NESTING} levels")
    try:
        value = json.loads(data, parse_constant=_refuse_constant, parse_float=_finite)
    except RecursionError:
        raise too_deep from None
    if measure(value)[1] > nesting:
        raise too_deep
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError("a number is too large for a 64-bit float")
    return number


def measure(value: Json, stop_at: float = math.inf) -> tuple[int, int]:
    """Return a lower bound on a value's encoded size, and its depth.

    Stops once the size passes `stop_at`: variables can repeat one large value so often that
    encoding it to find out would exhaust memory.
    """
    size = depth = 0
    level = [value]
    while level:
        below: list[Json] = []
        nests = False
        for member in level:
            if isinstance(member, str):
                size += len(member)
            elif isinstance(member, _CONTAINERS):
                nests = True
                size += len(member)
                below += member
                if isinstance(member, dict):
                    below += member.values()
            if size > stop_at:
                return size, depth
        depth += nests
        level = below
    return size, depth


def has_more_values_than(most: int, value: Json) -> bool:
    """Count the members of lists and objects at every depth, but no further than needed."""
    values = [value]
    for each in values:
        if isinstance(each, _CONTAINERS):
            values += each.values() if isinstance(each, dict) else each
        if len(values) > most:
            return True
    return False


def output_too_large() -> Failure:
    limit = megabytes(limits.OUTPUT_BYTES)
    return Failure("output_too_large", f"The output is larger than the limit of {limit}.")


def bounded(items: Iterable[Json]) -> list[Json]:
    """Collect items, failing as soon as they are certain to pass the limits on an output."""
    kept, room = [], limits.OUTPUT_BYTES
    for item in items:
        size, depth = measure(item, room)
        room -= size + 1
        if room < 0:
            raise output_too_large()
        if depth > limits.OUTPUT_NESTING:
            message = f"The output nests deeper than the limit of {limits.OUTPUT_NESTING} levels."
            raise Failure("output_too_deep", message)
        kept.append(item)
    return kept


def as_items(value: Json) -> list[Json]:
    """Return a value as items: a list is the items, null is none, and anything else is one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def as_text(value: Json) -> str:
    """Return a value as it reads inside text."""
    if value is None:
        return ""
    return value if isinstance(value, str) else to_text(value)


def type_of(value: Json) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float():
            return "number"
        case str():
            return "string"
        case list():
            return "list"
        case RawJson() if value.data.startswith(b"["):
            return "list"
        case _:
            return "object"


def with_article(type_name: str) -> str:
    return {"null": "null", "object": "an object"}.get(type_name, f"a {type_name}")


def describe(value: Json) -> str:
    """Name a value's type for a message. Messages leave the value out, since it may be secret."""
    return with_article(type_of(value))


def rough_size(value: Json) -> int:
    """Estimate a value's size well enough to tell small from large, at a bounded cost."""
    return measure(value, 64 * 1024)[0]


@dataclass(frozen=True)
class EncodedItems:
    """A list as its JSON, which takes a fraction of the memory that many small objects do."""

    data: bytes
    count: int

    def __iter__(self) -> Iterator[Json]:
        yield from json.loads(self.data)
