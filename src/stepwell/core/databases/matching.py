"""Match rules. A rule whose value is missing matches nothing, so it can never widen a match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stepwell.core.databases.cells import Cell, ColumnType, is_blank
from stepwell.core.databases.definition import Database
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.model import Model
from stepwell.core.notes import Notes
from stepwell.core.phrases import either

Operation = Literal[
    "eq", "ne", "gt", "gte", "lt", "lte", "in", "notIn",
    "contains", "notContains", "startsWith", "endsWith", "empty", "notEmpty",
]  # fmt: skip

RULES = 100
WITHOUT_VALUE = ("empty", "notEmpty")
EXACT = ("eq", "in")
"""The operations that match no more rows for an empty value than for any other."""

_EQUATING = ("eq", "ne", "in", "notIn", *WITHOUT_VALUE)
_ORDERING = (*_EQUATING, "gt", "gte", "lt", "lte")
_OPERATIONS: dict[ColumnType, tuple[str, ...]] = {
    "text": (*_ORDERING, "contains", "notContains", "startsWith", "endsWith"),
    "integer": _ORDERING,
    "decimal": _ORDERING,
    "datetime": _ORDERING,
    "boolean": _EQUATING,
    "json": WITHOUT_VALUE,
    "file": WITHOUT_VALUE,
}


class Rule(Model):
    column: str
    op: Operation = "eq"
    value: Json = None

    @property
    def is_void(self) -> bool:
        """Whether the rule lacks the value that would narrow the match."""
        if self.op in WITHOUT_VALUE:
            return False
        if self.op in EXACT:
            return self.value is None
        return self.value == [] or any(map(is_blank, as_items(self.value) or [None]))


@dataclass(frozen=True)
class Comparison:
    """A rule that fits its column."""

    column: str
    op: Operation
    value: Cell


def check_operation(database: Database, rule: Rule) -> None:
    type_ = database.type_of(rule.column)
    if rule.op not in _OPERATIONS[type_]:
        raise Invalid(
            f'"{rule.op}" does not apply to the {type_} column "{rule.column}". '
            f"Use {either(_OPERATIONS[type_])}."
        )


def comparison_for(database: Database, rule: Rule) -> Comparison | None:
    """Fit a rule to its column, or return None if it matches nothing. Raises Invalid."""
    check_operation(database, rule)
    if rule.is_void:
        return None
    if rule.op in WITHOUT_VALUE:
        return Comparison(rule.column, rule.op, None)
    if rule.op in ("in", "notIn"):
        cells = [database.cell(rule.column, each) for each in as_items(rule.value)]
        return Comparison(rule.column, rule.op, cells)
    cell = database.cell(rule.column, rule.value)
    return None if cell is None else Comparison(rule.column, rule.op, cell)


def comparisons_for(
    database: Database, rules: Sequence[Rule], notes: Notes
) -> list[Comparison] | None:
    """Return the comparisons that a row must all pass, or None if no row can. Raises Invalid."""
    if len(rules) > RULES:
        raise Invalid(f"A match has at most {RULES} rules.")
    comparisons = []
    for rule in rules:
        if comparison := comparison_for(database, rule):
            comparisons.append(comparison)
        else:
            notes.warn(f'The rule on "{rule.column}" has no value, so no row matches.')
    return comparisons if len(comparisons) == len(rules) else None
