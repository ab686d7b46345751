"""A `database` step against the columns that there are."""

from collections.abc import Iterator
from contextlib import contextmanager

from stepwell.core.access import Kind
from stepwell.core.databases.definition import Database
from stepwell.core.databases.matching import check_operation, comparison_for
from stepwell.core.databases.ordering import Order
from stepwell.core.errors import Invalid, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.database import DatabaseStep
from stepwell.core.variables.syntax import mentions_in
from stepwell.db.database import Sql
from stepwell.resources.definitions import store as definitions


async def step_problems(sql: Sql, step: DatabaseStep) -> list[Problem]:
    """Against the database as it is now, if it exists."""
    if not (stored := await definitions.find(sql, Kind.DATABASE, step.database)):
        return []
    database, problems = stored.read_as(Database), list[Problem]()

    @contextmanager
    def at(*location: str | int) -> Iterator[None]:
        try:
            yield
        except Invalid as refusal:
            problems.append(Problem(location, str(refusal)))

    for index, rule in enumerate(step.match):
        with at("match", index):
            (comparison_for if _is_literal(rule.value) else check_operation)(database, rule)
    values = step.values if isinstance(step.values, dict) else {}
    for name, value in values.items():
        with at("values", name):
            database.cell(name, value if _is_literal(value) else None)
    with at("orderBy"):
        Order.parse(database, step.order_by)
    if step.operation == "upsert" and not problems:
        with at("match" if step.match else "values"):
            step.key_in(database)
    return problems


def _is_literal(value: Json) -> bool:
    return not any(mentions_in(value))
