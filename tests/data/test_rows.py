"""The rows API: types, keys, match rules and order."""

import asyncio
import json
from uuid import UUID, uuid4

import pytest

from stepwell.effects.code_api import database as for_code
from stepwell.effects.code_api.call import Call
from tests.support.data import Database, Project, acting_for, blob_of, let_expire, rule
from tests.support.steps import code
from tests.support.waiting import until

EVERY_TYPE = {name: name for name in ("text", "integer", "decimal", "boolean", "datetime", "json")}


def test_values_come_back_exactly_from_real_typed_columns(stack, api):
    row = {
        "text": "007 é",
        "integer": -(2**63),
        "decimal": "12345678901234567890.10",
        "boolean": False,
        "datetime": "2027-01-31T10:30:00.5+01:00",
        "json": {"z": 8202522731445525542111, "a": ["\x00"]},
    }
    database = Database(api, EVERY_TYPE, [row, {"decimal": 19.99, "integer": "5", "text": 7}])
    first, second = database.rows()
    assert json.dumps(first) == json.dumps(row | {"datetime": "2027-01-31T09:30:00.500000Z"})
    assert second == dict.fromkeys(EVERY_TYPE) | {"decimal": "19.99", "integer": 5, "text": "7"}
    [[total]] = stack.sql(f'SELECT sum("decimal")::text FROM databases."{database.name}"')
    assert total == "12345678901234567910.09"


def test_a_value_that_does_not_fit_is_refused_with_its_row_and_column(api):
    database = Database(api, EVERY_TYPE)
    for name, value in [
        ("integer", 2**63),
        ("integer", 1.5),
        ("integer", True),
        ("decimal", "NaN"),
        ("decimal", "1e9999"),
        ("decimal", 0.1 + 0.2),
        ("boolean", "maybe"),
        ("datetime", "01/02/2027"),
        ("text", "a\x00b"),
        ("text", {"a": 1}),
        ("txt", "a"),
    ]:
        response = api.send("POST", f"{database.path}/rows", {"rows": [{"json": 1}, {name: value}]})
        detail = response.json()["detail"]
        assert (response.status_code, detail[:6], f'"{name}"' in detail) == (422, "Row 2:", True)
    assert database.rows() == []


def test_any_name_will_do_for_a_column(api):
    names = [
        "id",
        "Id",
        "_row",
        "xmin",
        "count",
        "t",
        "-n",
        'a "b"; c',
        "$1 {x} %s",
        "é" * 31 + "x",
    ]
    database = Database(api, dict.fromkeys(names, "integer!"))
    rows = [{name: start + index for index, name in enumerate(names)} for start in (0, 100)]
    for name in names:
        api.ok("PUT", f"{database.path}/rows", {"rows": rows, "key": name})
        assert database.rows(rule(name, "gte", 0), orderBy=f"-{name}") == rows[::-1]
        change = {"match": [rule(name, "lt", 100)], "values": rows[0]}
        assert api.ok("PATCH", f"{database.path}/rows", change)["items"] == rows[:1]
    assert api.try_apply(database.definition({"x" * 64: "text"})).status_code == 422


def test_keys_are_unique_and_an_upsert_keeps_the_cells_that_it_does_not_give(stack, api):
    columns = {"region": "text", "n": "integer", "mail": "text!", "note": "text"}
    first = {"region": "eu", "n": 1, "mail": "hush@example.com", "note": "kept"}
    database = Database(api, columns, [first], unique=[["region", "n"]])
    path = f"{database.path}/rows"
    rows = [
        {"region": "eu", "n": 2},
        {"region": "us", "n": 1},
        {"region": "eu", "n": 2, "note": "b"},
    ]
    api.ok("PUT", path, {"rows": [*rows, {"region": "eu", "n": 1}]})
    assert database.column("note") == ["kept", "b", None]
    for method, rows, status, words in [
        ("POST", [{"n": 9}, {"region": "us", "n": 1}], 409, "Row 2: Another row has the same"),
        ("POST", [{"mail": first["mail"]}], 409, "unique (mail)"),
        ("PUT", [{"region": "eu", "n": None}], 422, 'key "n" has no value'),
        ("PUT", [{"note": "x"}], 422, "matches on a unique key"),
    ]:
        response = api.send(method, path, {"rows": rows})
        assert (response.status_code, words in response.json()["detail"]) == (status, True)
    assert (len(database.rows()), stack.places_holding(first["mail"])) == (3, [])


def test_match_rules(api):
    names = ["100%", "a_c", "abc", "", None]
    database = Database(api, {"n": "integer", "name": "text"})
    api.ok(
        "POST",
        f"{database.path}/rows",
        {"rows": [{"n": n, "name": name} for n, name in enumerate(names)]},
    )
    for given, expected in [
        (("name", "eq", "abc"), [2]),
        (("name", "eq", ""), [3]),
        (("name", "ne", "abc"), [0, 1, 3, 4]),
        (("name", "contains", "%"), [0]),
        (("name", "notContains", "a"), [0, 3, 4]),
        (("name", "startsWith", "a_"), [1]),
        (("name", "endsWith", "c"), [1, 2]),
        (("name", "empty"), [3, 4]),
        (("name", "notEmpty"), [0, 1, 2]),
        (("name", "in", ["abc", None]), [2]),
        (("name", "notIn", ["abc", "a_c"]), [0, 3, 4]),
        (("n", "gt", "2"), [3, 4]),
        (("n", "lte", 0), [0]),
        *[(("name", op, None), []) for op in ("eq", "ne", "in", "notIn", "notContains")],
        *[(("name", op, ""), []) for op in ("ne", "gte", "contains", "startsWith", "endsWith")],
        *[(("n", "notIn", value), []) for value in ([], [None], [1, ""])],
    ]:
        assert database.column("n", rule(*given)) == expected, given
    for match in ([], [rule("nme", "eq", 1)], [rule("n", "contains", 1)], [rule("n", "eq", "x")]):
        response = api.send("DELETE", f"{database.path}/rows", match=json.dumps(match))
        assert response.status_code == 422
    both = [rule("n", "gt", 0), rule("name", "notEmpty")]
    assert api.ok("DELETE", f"{database.path}/rows", match=json.dumps(both))["count"] == 2
    assert database.column("n") == [0, 3, 4]


@pytest.mark.parametrize("order", [["a"], ["-a", "b"], ["-b", "-a"]])
def test_a_cursor_gives_each_row_once_through_ties_nulls_and_deletions(api, order):
    times = [None, "2027-01-01T00:00:00.000001Z", "2027-01-01T00:00:00.000002Z"]
    rows = [{"n": n, "a": [None, "9", "10.0", "10"][n % 4], "b": times[n % 3]} for n in range(24)]
    database = Database(api, {"n": "integer", "a": "decimal", "b": "datetime"}, rows)
    for term in reversed(order):
        name, sign = term.lstrip("-"), -1 if "-" in term else 1
        rank = {"9": 1, "10.0": 2, "10": 2, times[1]: 1, times[2]: 2}
        rows.sort(key=lambda row: sign * rank[row[name]] if row[name] else 9)
    seen, query = [], {}
    while query.get("cursor", True):
        page = api.get(f"{database.path}/rows", orderBy=order, limit=5, **query)
        seen += page["items"]
        api.ok(
            "DELETE", f"{database.path}/rows", match=json.dumps([rule("n", "eq", seen[-1]["n"])])
        )
        query = {"cursor": page["nextCursor"]}
    assert seen == rows
    elsewhere = api.get(f"{database.path}/rows", limit=1)["nextCursor"]
    for cursor in (elsewhere, "é"):
        response = api.send("GET", f"{database.path}/rows", orderBy=order, cursor=cursor)
        assert response.status_code == 422


def test_rows_are_for_the_owner_and_those_with_a_grant(api):
    database = Database(api, {"n": "integer"}, [{"n": 1}])
    reader = api.account(grants=[f"database:{database.name}:read"])
    assert reader.get(f"{database.path}/rows")["items"] == [{"n": 1}]
    assert reader.send("POST", f"{database.path}/rows", {"rows": [{"n": 2}]}).status_code == 403
    stranger = api.account(roles=["AUTOMATION_RUNNER"])
    assert stranger.send("GET", f"{database.path}/export").status_code == 403
    api.ok("DELETE", database.path)
    assert reader.send("GET", f"{database.path}/rows").status_code == 404
    api.ok("POST", f"{database.path}/restore")
    assert database.column("n") == [1]


def test_a_file_cell_is_a_copy_whose_content_goes_some_time_after_the_cell(stack, api):
    project = Project(api)
    files = [project.upload(name, name.encode()) for name in "abc"]
    rows = [{"n": n, "scan": file} for n, file in enumerate(files)]
    database = Database(api, {"n": "integer!", "scan": "file"}, rows)
    replaced, deleted, kept = (blob_of(stack, file) for file in files)
    for name in "abc":
        api.ok("DELETE", f"{project.path}/{name}")
    api.ok("PUT", f"{database.path}/rows", {"rows": [{"n": 0, "scan": None}]})
    api.ok("DELETE", f"{database.path}/rows", match=json.dumps([rule("n", "eq", 1)]))
    held = "SELECT FROM files WHERE blob_id = ANY($1) AND expires_at IS NULL"
    until(lambda: not stack.sql(held, [replaced.name, deleted.name]))
    for blob in (replaced, deleted, kept):
        let_expire(stack, blob)
    until(lambda: not replaced.exists() and not deleted.exists())
    copy = f"/v1/files/{database.column('scan')[1]['fileId']}"
    assert api.send("GET", copy).content == b"c"
    assert api.account().send("GET", copy).status_code == 403


@pytest.mark.parametrize("runtime", ["light", "cpython"])
def test_code_upserts_in_bulk_and_reads_by_the_page(api, runtime):
    database = Database(api, {"n": "integer!", "total": "decimal", "day": "datetime"})
    body = f"""
        from datetime import date
        from decimal import Decimal
        name = "{database.name}"
        api.database.insert(name, {{"n": 1, "day": date(2027, 1, 31)}})
        rows = [{{"n": n, "total": Decimal("0.10") * n}} for n in range(1200)]
        counts = [
            api.database.upsert(name, rows),
            api.database.update(name, {{"column": "n", "op": "gt", "value": 1}}, {{"total": 0}}),
            api.database.delete(name, [{{"column": "n", "op": "gte", "value": 600}}]),
        ]
        page = api.database.read(name, order_by="-n", cursor=None)
        last = api.database.read(name, order_by="-n", cursor=page["nextCursor"])
        return [*counts, last["items"][-2]]
    """
    assert api.run(code("a", body, runtime=runtime)).output("a") == [
        1200,
        1198,
        600,
        {"n": 1, "total": "0.10", "day": "2027-01-31T00:00:00.000000Z"},
    ]


def test_an_insert_from_code_that_is_repeated_after_a_lost_answer_writes_once(stack, api):
    database = Database(api, {"n": "integer"})
    insert = for_code.Insert(database=database.name, rows=[{"n": 1}])
    definition_id = UUID(api.get(database.path)["id"])

    async def counts():
        async with acting_for(stack, api) as actor:
            one, other = (Call(actor, uuid4(), definition_id, uuid4()) for _ in range(2))
            return [await for_code.write(call, insert) for call in (one, one, other)]

    assert (asyncio.run(counts()), database.column("n")) == ([1, 1, 1], [1, 1])
