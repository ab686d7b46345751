"""Conditions as users write them."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.conversions import compile_pattern, to_instant, to_number
from stepwell.core.errors import Location, Problem
from stepwell.core.jsonvalue import Json, describe
from stepwell.core.model import Model, one_of
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in
from stepwell.core.variables.templates import scope_problems

Operator = Literal[
    "eq", "ne", "gt", "gte", "lt", "lte", "in", "notIn", "contains", "notContains",
    "startsWith", "endsWith", "regex", "notRegex", "empty", "notEmpty", "exists", "notExists",
    "before", "after", "lengthEq", "lengthGt", "lengthLt",
]  # fmt: skip
ValueType = Literal["string", "number", "boolean", "datetime", "list", "object"]

POSITIVE_OF = {
    "ne": "eq",
    "notIn": "in",
    "notContains": "contains",
    "notRegex": "regex",
    "notEmpty": "empty",
    "notExists": "exists",
}


_DELIMITED = re.compile(r"/(?P<pattern>.+)/(?P<flags>[gimsu]{0,5})", re.DOTALL)


def delimiter_mistake(value: Json) -> str | None:
    """Explain a pattern that is written as in JavaScript. One for a path, as /api/ is, passes."""
    if not isinstance(value, str) or not (match := _DELIMITED.fullmatch(value)):
        return None
    pattern, flags = match["pattern"], match["flags"]
    is_anchored = pattern.startswith("^") or (pattern.endswith("$") and pattern[-2:] != r"\$")
    if not is_anchored and flags not in ("i", "g", "gi", "ig", "gm"):
        return None
    inline = "".join(flag for flag in "ims" if flag in flags)
    spelling = f"(?{inline}){pattern}" if inline else pattern
    return (
        "a regular expression has no slashes around it and no flags after it. "
        f"Write '{spelling}', or begin with [/] to match a slash."
    )


class _Options(Model):
    case_sensitive: bool | None = None
    """Whether case matters. Left out, it is as in the enclosing group, or else true."""
    strict: bool | None = None
    """Whether to fail instead of converting types. Left out, it is as in the group, or false."""


class Comparison(_Options):
    field: str
    """The variable to test, as a path without braces."""
    op: Operator
    value: Json = None
    type: ValueType | None = None
    """The type to compare as. Left out, it is inferred from `op` and `value`."""

    @property
    def positive(self) -> str:
        return POSITIVE_OF.get(self.op, self.op)

    @cached_property
    def is_constant(self) -> bool:
        return not any(mentions_in(self.value))

    def value_mistake(self) -> str | None:
        takes_value = self.positive not in ("empty", "exists")
        if takes_value != ("value" in self.model_fields_set):
            return f'"{self.op}" {"needs a" if takes_value else "takes no"} "value".'
        if self.positive == "regex" and (mistake := delimiter_mistake(self.value)):
            return mistake
        if not takes_value or holds_variable(self.value):
            return None
        if self.positive == "in" and not isinstance(self.value, list):
            return f'"{self.op}" needs a list, such as [a, b], not {describe(self.value)}.'
        if self.op.startswith("length") and to_number(self.value) is None:
            return f'"{self.op}" needs a number, not {describe(self.value)}.'
        if self.op in ("before", "after") and to_instant(self.value) is None:
            return f'"{self.op}" needs a date, such as 2027-01-31 or 2027-01-31T09:30:00Z.'
        if self.positive == "regex":
            try:
                compile_pattern(str(self.value), True)
            except ValueError as error:
                return f"the regular expression is not valid RE2: {error}."
        return None


class AllOf(_Options):
    members: list["Condition"] = Field(alias="and", min_length=1)


class AnyOf(_Options):
    members: list["Condition"] = Field(alias="or", min_length=1)


class Not(_Options):
    member: "Condition" = Field(alias="not")


_GROUPS: dict[str, type[Model]] = {"and": AllOf, "or": AnyOf, "not": Not}


def _pick(data: dict[str, Json]) -> type[Model]:
    return next((group for key, group in _GROUPS.items() if key in data), Comparison)


Condition = Annotated[Comparison | AllOf | AnyOf | Not, one_of(_pick, "a condition")]


def comparisons_in(condition: Condition, at: Location) -> Iterator[tuple[Location, Comparison]]:
    match condition:
        case Comparison():
            yield at, condition
        case Not():
            yield from comparisons_in(condition.member, (*at, "not"))
        case _:
            key = "and" if isinstance(condition, AllOf) else "or"
            for index, member in enumerate(condition.members):
                yield from comparisons_in(member, (*at, key, index))


def condition_mentions(condition: Condition, *location: str | int) -> Iterator[Mention]:
    for at, comparison in comparisons_in(condition, location):
        yield Mention((*at, "field"), comparison.field, is_bare=True)
        yield from mentions_in(comparison.value, *at, "value")


def condition_problems(condition: Condition, *location: str | int) -> Iterator[Problem]:
    for at, comparison in comparisons_in(condition, location):
        if sum(key in _GROUPS for key in at) > limits.CONDITION_NESTING:
            message = f"groups nest deeper than the limit of {limits.CONDITION_NESTING}."
            yield Problem(location, message)
        if mistake := comparison.value_mistake():
            yield Problem((*at, "value"), mistake)


def filter_problems(
    condition: Condition | None, roots: Collection[str], *location: str
) -> Iterator[Problem]:
    if condition:
        yield from condition_problems(condition, *location)
        yield from scope_problems(condition_mentions(condition, *location), roots)
