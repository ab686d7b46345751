"""Every row type, against what PostgreSQL says that its query gives."""

import asyncio
import importlib
import pkgutil
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

import asyncpg
import pytest

import stepwell.resources
from stepwell.db.rows import Row

PYTHON_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    **dict.fromkeys(("text", "varchar", "name"), str),
    "bool": bool,
    "bytea": bytes,
    "date": date,
    "interval": timedelta,
    "numeric": Decimal,
    "timestamptz": datetime,
    "uuid": UUID,
}


def row_types():
    for module in pkgutil.walk_packages(stepwell.resources.__path__, "stepwell.resources."):
        importlib.import_module(module.name)

    def below(base):
        return {each for child in base.__subclasses__() for each in (child, *below(child))}

    own = [each for each in below(Row) if each.__module__.startswith("stepwell.")]
    # A base that only holds shared fields is held against the queries of its subclasses.
    return [each for each in own if "QUERY" in vars(each) or not each.__subclasses__()]


def fits(hint, column_type):
    if column_type == "json":
        return True
    if get_origin(hint) in (Union, UnionType):
        return all(fits(each, column_type) for each in get_args(hint) if each is not NoneType)
    if column_type.endswith("[]"):
        return get_origin(hint) is list and fits(get_args(hint)[0], column_type[:-2])
    if get_origin(hint) is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
        hint = str
    return hint is not Any and hint is PYTHON_TYPES[column_type]


async def mismatches(sql, row_type):
    attributes = (await sql.prepare(row_type.QUERY)).get_attributes()
    columns = {each.name: each.type.name for each in attributes}
    hints = get_type_hints(row_type)
    declared = {each.name: hints[each.name] for each in fields(row_type)}
    return [
        f"{row_type.__name__}.{name}: {declared.get(name)} against {columns.get(name)}"
        for name in sorted({*columns, *declared})
        if name not in columns or name not in declared or not fits(declared[name], columns[name])
    ]


@pytest.fixture
def check(stack):
    async def check_all(*types):
        sql = await asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"])
        try:
            return [problem for each in types for problem in await mismatches(sql, each)]
        finally:
            await sql.close()

    return lambda *types: asyncio.run(check_all(*types))


def test_each_row_type_has_the_columns_and_types_of_its_query(check):
    assert row_types()
    assert check(*row_types()) == []


def test_a_misspelt_missing_or_mistyped_field_is_noticed(check):
    @dataclass(frozen=True)
    class Careless(Row):
        QUERY = "SELECT id, name, version FROM definitions"
        id: str
        nmae: str

    named = [problem.partition(":")[0] for problem in check(Careless)]
    assert named == ["Careless.id", "Careless.name", "Careless.nmae", "Careless.version"]
