"""The step that reads or changes the rows of a database, and the checks on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import Field

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import Name, Reference
from stepwell.core.databases.definition import Database, Key
from stepwell.core.databases.matching import (
    EXACT,
    RULES,
    WITHOUT_VALUE,
    Rule,
    check_operation,
    comparison_for,
)
from stepwell.core.databases.ordering import ROWS, Order
from stepwell.core.errors import Invalid, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.core.steps.base import EffectStep, Installation, Result
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.strictly import first_gap, has_gap
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in

_OPERATIONS_OF = {
    "match": ("read", "update", "upsert", "delete"),
    "values": ("insert", "update", "upsert"),
    "orderBy": ("read",),
    "limit": ("read",),
    "cursor": ("read",),
    "returning": ("insert", "update", "upsert", "delete"),
}


class DatabaseStep(EffectStep):
    """Reads or changes the rows of a database."""

    entry = Entry(
        label="Database",
        family=Family.DATA,
        about="Read, insert, update or delete rows",
        guide=(
            "`database`, `operation` (read, insert, update, upsert, delete), `match` (a list of "
            "`{column, op, value}`), `values`, `orderBy`, `limit`, `cursor`, `returning`. A read "
            "gives every matching row, so it needs no loop. A write gives the rows that it "
            "changed, or with `returning: false` none, which suits a write of very many."
        ),
        blank={"operation": "read"},
    )
    why_withheld = 'has "returning: false", so it gives none of its rows'

    type: Literal["database"]
    database: Name
    operation: Literal["read", "insert", "update", "upsert", "delete"]
    match: list[Rule] = Field([], max_length=RULES)
    """A row matches if it passes every rule. In an upsert, they name the unique key."""
    values: dict[str, Json] | str = {}
    """The values by column, or one variable that gives such an object or a list of them."""
    order_by: str | list[str] = []
    """The columns to sort by, each with "-" before it for descending order."""
    limit: int | None = Field(None, ge=1, le=ROWS)
    """The most rows to give. With neither this nor `cursor`, a read gives every row."""
    cursor: str | None = None
    """Read a page of up to 500 rows, from the `detail.nextCursor` of an earlier read."""
    returning: bool = True
    """With `false`, a write gives no rows, only their number in `detail.count`."""

    @property
    def is_paged(self) -> bool:
        """Whether the step has the key `cursor`, even a null one, as the first page does."""
        return "cursor" in self.model_fields_set

    @property
    def is_brief(self) -> bool:
        return True

    @property
    def acts(self) -> bool:
        return self.operation != "read"

    @property
    def why_no_output(self) -> str | None:
        return None if self.returning else 'has "returning: false"'

    @property
    def gives_several(self) -> bool:
        # A rule of equality may be on a unique column.
        is_open = self.limit != 1 and all(rule.op != "eq" for rule in self.match)
        return self.operation == "read" and is_open

    def references(self) -> Iterator[Reference]:
        action = Action.READ if self.operation == "read" else Action.WRITE
        yield Reference(("database",), Kind.DATABASE, self.database, action)

    def mentions(self) -> Iterator[Mention]:
        for index, rule in enumerate(self.match):
            yield from mentions_in(rule.value, "match", index, "value")
        yield from mentions_in(self.values, "values")
        yield from mentions_in(self.cursor, "cursor")

    def problems(self) -> Iterator[Problem]:
        operation, written = self.operation, self.as_written()
        for key, operations in _OPERATIONS_OF.items():
            if key in written and operation not in operations:
                yield Problem((key,), f'"{operation}" takes no "{key}".')
        if operation in ("update", "delete") and not self.match:
            yield Problem((), f'"{operation}" needs at least one rule in "match".')
        if operation in _OPERATIONS_OF["values"] and not self.values:
            yield Problem((), f'"{operation}" needs "values".')
        if self.values and isinstance(self.values, str) and not holds_variable(self.values):
            yield Problem(("values",), '"values" is an object, or one variable such as "{{item}}".')
        for index, rule in enumerate(self.match):
            if mistake := self._mistake_in(rule):
                yield Problem(("match", index), mistake)

    def _mistake_in(self, rule: Rule) -> str | None:
        if self.operation == "upsert" and rule.op != "eq":
            return 'an upsert matches on a unique key, so its rules are all "eq".'
        if rule.op in WITHOUT_VALUE and rule.value is not None:
            return f'"{rule.op}" takes no "value".'
        if rule.is_void:
            return f'"{rule.op}" needs a "value". To find empty cells, use "empty" or "notEmpty".'
        return None

    async def problems_in(self, installation: Installation) -> list[Problem]:
        """Check the step against the columns that the database has now."""
        if not (database := await installation.database(self.database)):
            return []
        problems = list[Problem]()

        @contextmanager
        def at(*location: str | int) -> Iterator[None]:
            try:
                yield
            except Invalid as refusal:
                problems.append(Problem(location, str(refusal)))

        for index, rule in enumerate(self.match):
            with at("match", index):
                (comparison_for if _is_literal(rule.value) else check_operation)(database, rule)
        values = self.values if isinstance(self.values, dict) else {}
        for name, value in values.items():
            with at("values", name):
                database.cell(name, value if _is_literal(value) else None)
        with at("orderBy"):
            Order.parse(database, self.order_by)
        if self.operation == "upsert" and not problems:
            with at("match" if self.match else "values"):
                self.key_in(database)
        return problems

    def take_stand_in(self, items: list[Json] | None, branch: str | None, notes: Notes) -> Result:
        """Take the stand-in's items as the rows that were read or written, and count them."""
        notes.detail.update(count=len(items or ()))
        return Result((items or []) if self.returning else [])

    def key_in(self, database: Database) -> Key:
        """Return an upsert's key, going by what is written, so no missing value can change it."""
        if self.match:
            return database.key_named([rule.column for rule in self.match])
        return database.key_among(
            self.values if isinstance(self.values, dict) else database.columns
        )

    def request(self, variables: Variables) -> Json:
        """Return the request. An unresolved value is left out of `values`, and null in a rule."""
        request: Json = {"database": self.database, "operation": self.operation}
        if self.match:
            request["match"] = [
                {"column": rule.column, "op": rule.op, "value": _value_of(rule, variables)}
                for rule in self.match
            ]
        if self.values:
            request["values"] = self._values(variables)
        if self.operation == "read":
            limit = self.limit or (ROWS if self.is_paged else None)
            request.update(orderBy=self.order_by, limit=limit, cursor=self._cursor(variables))
        return request

    def _values(self, variables: Variables) -> Json:
        if isinstance(self.values, str):
            whole = variables.resolve_wholly(self.values)
            return [] if isinstance(whole, Unresolved) else whole
        pairs = ((name, variables.resolve_wholly(each)) for name, each in self.values.items())
        return {name: value for name, value in pairs if not isinstance(value, Unresolved)}

    def _cursor(self, variables: Variables) -> Json:
        """Return the cursor, or None to start at the top.

        A loop's first pass has no pass before it to read one from, which is no mistake.
        """
        paths = [path for mention in mentions_in(self.cursor) for path in mention.paths()]
        is_first_pass = (
            any(path.root == "loop" for path in paths) and variables.roots["loop"]["index"] == 0
        )
        if is_first_pass and isinstance(variables.look_up(paths[0], quietly=True), Unresolved):
            return None
        cursor = variables.resolve_wholly(self.cursor)
        return None if isinstance(cursor, Unresolved) else cursor


def _is_literal(value: Json) -> bool:
    return not any(mentions_in(value))


def _value_of(rule: Rule, variables: Variables) -> Json:
    """Return a rule's value, or null if a variable leaves a gap with which other rows match."""
    value = variables.resolve_wholly(rule.value)
    if isinstance(value, Unresolved) or has_gap(rule.value, variables, [None]):
        return None
    return value if rule.op in EXACT or not first_gap(rule.value, variables) else None
