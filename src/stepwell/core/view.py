"""What Stepwell shows of its records, and how that becomes JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import encode


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    @classmethod
    def of(cls, row: Any, **others: Any) -> Self:
        """Build the view from a typed row or a mapping whose names are those of its fields."""
        columns = vars(row) if is_dataclass(row) else row
        return cls.model_validate({**columns, **others})


class ErrorView(View):
    code: str
    message: str


class ProblemView(View):
    location: list[str | int]
    """The keys and indexes that lead to the problem in the request."""
    message: str
    severity: Literal["error", "warning"]

    @classmethod
    def at(cls, problem: Problem) -> Self:
        return cls(
            location=list(problem.location),
            message=problem.message,
            severity="warning" if problem.is_warning else "error",
        )


@dataclass(frozen=True)
class Encoded:
    """JSON as it is stored. It is sent on without being parsed, however often it appears."""

    pieces: tuple[bytes | memoryview, ...]


def members_of(view: View) -> dict[str, Any]:
    """Return a view's fields by their JSON names, without those that ask to be left out."""
    return {
        str(field.alias): getattr(view, name)
        for name, field in type(view).model_fields.items()
        if not (field.exclude_if and field.exclude_if(getattr(view, name)))
    }


def pieces_of(value: Any) -> Iterator[bytes | memoryview]:
    """Yield a view as pieces of JSON.

    The encoder of pydantic refuses some text and depths that users may store.
    """
    if isinstance(value, Encoded):
        yield from value.pieces
    elif isinstance(value, View):
        for index, (key, member) in enumerate(
            {**(value.model_extra or {}), **members_of(value)}.items()
        ):
            yield f'{"," if index else "{"}"{key}":'.encode()
            yield from pieces_of(member)
        yield b"}"
    elif isinstance(value, list) and value and isinstance(value[0], View | UUID | datetime):
        for index, member in enumerate(value):
            yield b"," if index else b"["
            yield from pieces_of(member)
        yield b"]"
    elif isinstance(value, dict) and isinstance(next(iter(value.values()), None), View):
        for index, (key, member) in enumerate(value.items()):
            yield (b"," if index else b"{") + encode(key) + b":"
            yield from pieces_of(member)
        yield b"}"
    elif isinstance(value, datetime):
        yield encode(timestamp(value))
    else:
        yield encode(str(value) if isinstance(value, UUID) else value)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
