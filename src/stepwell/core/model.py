"""The base of every pydantic model that users write, and its mistakes in plain words."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from stepwell.core.errors import Location, Problem
from stepwell.core.jsonvalue import Json, RawJson, describe
from stepwell.core.phrases import nearest, suggest

MOST_PROBLEMS = 1000
"""No more mistakes than this are told at once."""

_EXPLAINED = "explained"
_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "an object",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list",
    "model_type": "an object",
    "model_attributes_type": "an object",
    "string_type": "text",
}


class Model(BaseModel):
    """A model with camelCase keys, which refuses unknown keys and converts nothing silently."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        strict=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(data)
        except ValidationError as error:
            errors = error.errors(include_url=False)[:MOST_PROBLEMS]
            raise invalid(*_explain_in(cls, errors)) from None

    def as_written(self) -> dict[str, Json]:
        """Return the keys that the author wrote, in a fixed order."""
        return self.model_dump(by_alias=True, exclude_unset=True)


M = TypeVar("M", bound=Model)


def _explain_in(model: type[Model], errors: list[ErrorDetails]) -> Iterable[Problem]:
    known = [field.alias or name for name, field in model.model_fields.items()]
    unknown = [str(error["loc"][-1]) for error in errors if error["type"] == "extra_forbidden"]
    misspelt = {nearest(key, known) for key in unknown}
    for error in errors:
        if error["type"] == "extra_forbidden":
            key = str(error["loc"][-1])
            yield Problem(error["loc"], f'unknown key "{key}".{suggest(key, known)}')
        elif error["type"] != "missing" or error["loc"][-1] not in misspelt:
            yield explain(error)


def explain(error: Mapping[str, Any]) -> Problem:
    """Reword one of pydantic's errors."""
    location: Location = tuple(error["loc"])
    kind, given = error["type"], error.get("input")
    if kind == _EXPLAINED:
        return Problem(location, error["msg"])
    key = next((f'"{part}"' for part in reversed(location) if isinstance(part, str)), "this")
    subject = f"each entry of {key}" if location and isinstance(location[-1], int) else key
    if kind == "missing":
        message = f"{key} is required."
    elif kind in _EXPECTED:
        message = f"{subject} must be {_EXPECTED[kind]}, not {describe(given)}."
        if kind == "string_type" and isinstance(given, int | float):
            message += " Put it in quotes."
    elif kind == "literal_error" and isinstance(given, str):
        allowed = error["ctx"]["expected"].split("'")[1::2]
        message = f'{subject} cannot be "{given[:80]}".{suggest(given, allowed)}'
    elif kind == "string_unicode":
        message = f"{subject} holds half of a surrogate pair, which is not a character."
    elif kind == "string_pattern_mismatch":
        message = f"{subject} is not in a form that it can take."
    elif kind == "too_short":
        message = f"{subject} cannot be empty."
    elif kind == "value_error":
        message = str(error["ctx"]["error"])
    else:
        message = f"{subject} {error['msg'].removeprefix('Input ').removeprefix('String ')}."
    return Problem(location, message)


def problems_in(error: ValidationError) -> list[Problem]:
    return [explain(details) for details in error.errors(include_url=False)]


def invalid(*problems: Problem) -> ValidationError:
    """Build the error that a validator raises to report several located problems."""
    return ValidationError.from_exception_data(
        "document",
        [
            InitErrorDetails(
                type=PydanticCustomError(_EXPLAINED, "{text}", {"text": _printable(each.message)}),
                loc=each.location,
                input=None,
            )
            for each in problems
        ],
    )


def _printable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def one_of(pick: Callable[[dict[str, Json]], type[Model]], noun: str) -> WrapValidator:
    """Validate a union as the member that `pick` names, so that errors are about it alone."""

    def validate(data: Any, _handler: Any, info: ValidationInfo) -> Model:
        if not isinstance(data, dict):
            raise ValueError(f"{noun} must be an object, not {describe(data)}.")
        return pick(data).model_validate(data, context=info.context)

    return WrapValidator(validate)


def by_tag(key: str, models: Iterable[type[M]]) -> dict[str, type[M]]:
    """Index models by the literal value of their field `key`."""
    return {get_args(model.model_fields[key].annotation)[0]: model for model in models}


def pick_by(key: str, models: Iterable[type[Model]]) -> Callable[[dict[str, Json]], type[Model]]:
    """Choose among models by the literal value of their field `key`."""
    tagged = by_tag(key, models)

    def pick(data: dict[str, Json]) -> type[Model]:
        if key not in data:
            raise invalid(Problem((), f'"{key}" is required.{suggest("", tagged)}'))
        tag = str(data[key])
        if tag not in tagged:
            raise invalid(Problem((key,), f'unknown {key} "{tag[:80]}".{suggest(tag, tagged)}'))
        return tagged[tag]

    return pick


def check_input(value: Json) -> Json:
    if value is None or isinstance(value, dict | list | RawJson):
        return value
    message = f"input must be a JSON object or list, not {describe(value)}."
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        message += " It looks like JSON inside a string: send the JSON itself, without quotes."
    raise ValueError(message)


is_input = PlainValidator(check_input, json_schema_input_type=dict[str, Any] | list[Any] | None)
may_be_raw = WrapValidator(
    lambda value, validate: value if isinstance(value, RawJson) else validate(value)
)
"""Marks a field of a request whose value, if it is large, is left as RawJson. So is an input."""


def raw_keys_of(model: type[BaseModel]) -> set[str]:
    return {
        field.alias or name
        for name, field in model.model_fields.items()
        if is_input in field.metadata or may_be_raw in field.metadata
    }


def _time(value: Json) -> datetime:
    with suppress(TypeError, ValueError, OverflowError):
        if (moment := datetime.fromisoformat(value)).tzinfo and 1970 <= moment.year < 3000:
            return moment.astimezone(UTC)
    raise ValueError("a time is RFC 3339 with an offset, from 1970 to 2999: 2027-01-31T09:30:00Z.")


Time = Annotated[datetime, PlainValidator(_time, json_schema_input_type=datetime)]
