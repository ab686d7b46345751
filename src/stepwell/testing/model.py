"""The models of test files, as users write them."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationError

from stepwell.core.base_definition import Name
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json, as_text, describe
from stepwell.core.model import Model, Time, invalid, is_input, problems_in


def _as_word(value: Any) -> Any:
    """Turn an id or a branch such as 2 or true into text, since YAML does not read it so."""
    return as_text(value) if isinstance(value, int) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_error(value: Any) -> Any:
    return {"message": value} if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this cannot be empty.")
    return text


Word = Annotated[str, BeforeValidator(_as_word)]
Text = Annotated[str, AfterValidator(_not_blank)]


class StepError(Model):
    code: str = "failed"
    message: str = "The stand-in failed."
    permanent: bool = False
    """A permanent error is never retried."""


class Answer(Model):
    """What a step comes to, in place of running."""

    output: Json = None
    branch: Word | None = None
    error: Annotated[StepError, BeforeValidator(_as_error)] | None = None


StandIn = Answer | list["StandIn"]
"""An answer, in a level of lists for each enclosing step's items or passes, and one for tries."""


def _stand_in(value: Any) -> StandIn:
    if isinstance(value, dict):
        return Answer.model_validate(value)
    if not isinstance(value, list) or not value:
        given = "an empty list" if value == [] else describe(value)
        raise ValueError(
            f'a stand-in is an object with "output", "branch" or "error", or a list of them, '
            f"not {given}."
        )
    members: list[StandIn] = []
    problems: list[Problem] = []
    for index, member in enumerate(value):
        try:
            members.append(_stand_in(member))
        except ValidationError as error:
            problems += [each.under(index) for each in problems_in(error)]
        except ValueError as error:
            problems.append(Problem((index,), str(error)))
    if problems:
        raise invalid(*problems)
    return members


class Expected(Model):
    status: Literal["FINISHED", "ERROR"] = "FINISHED"
    path: list[Word] | None = None
    """The top-level steps that are not skipped."""
    outputs: dict[str, Json] = {}
    branches: dict[str, Annotated[list[Word], BeforeValidator(_as_list)]] = {}
    requests: dict[str, Json] = {}
    errors: dict[str, Text] = {}
    """For each step, its error code or a part of its message."""
    files: dict[str, str] = {}
    """The text of each file that code creates, by its name."""


class Case(Model):
    name: Text
    input: Annotated[Json, is_input] = None
    """The run's input. The default is the demo data."""
    now: Time = datetime(2027, 1, 31, 9, 30, tzinfo=UTC)
    """When the run starts."""
    secrets: dict[str, Text] = {}
    files: dict[str, str] = {}
    """The text of each file that code reads, by its name."""
    stand_ins: dict[str, Annotated[Any, PlainValidator(_stand_in)]] = {}
    expect: Expected


class Suite(Model):
    automation: Name
    tests: list[Case] = Field(min_length=1)
