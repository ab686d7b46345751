"""A changed definition migrates its table."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.data import Database


def test_columns_are_added_and_dropped_but_values_only_when_told(api):
    database = Database(api, {"a": "text", "b": "text", "unused": "file"}, [{"a": "1", "b": "2"}])
    api.apply(database.definition({"a": "text", "b": "text", "c": "json"}))
    narrower = database.definition({"a": "text"})
    assert 'dropping "b" loses 1 value' in api.try_apply(narrower).json()["detail"]
    [warning] = api.apply(narrower, allowDataLoss=True, dryRun=True)["warnings"]
    assert (warning["message"], database.rows()) == (
        'dropping "b" loses 1 value.',
        [{"a": "1", "b": "2", "c": None}],
    )
    api.apply(narrower, allowDataLoss=True)
    assert database.rows() == [{"a": "1"}]


def test_a_rename_keeps_values_and_keys_and_happens_once(api):
    database = Database(api, {"a": "text!", "b": "text"}, [{"a": "1", "b": "2"}])
    swapped = {
        "a": {"type": "text", "renamedFrom": "b"},
        "b": {"type": "integer", "unique": True, "renamedFrom": "a"},
    }
    for description in ("once", "again"):
        api.apply(database.definition(swapped, description=description))
        assert database.rows() == [{"a": "2", "b": 1}]
    insert = [
        api.send("POST", f"{database.path}/rows", {"rows": [row]}) for row in ({"a": "2"}, {"b": 1})
    ]
    assert [each.status_code for each in insert] == [201, 409]


@pytest.mark.parametrize(
    ("old", "new", "value", "expected", "is_lossy"),
    [
        ("integer", "decimal", 2**63 - 1, str(2**63 - 1), False),
        ("decimal", "integer", "5.00", 5, False),
        ("json", "text", {"b": 1, "a": 2}, '{"b":1,"a":2}', False),
        ("text", "decimal", "1.50", "1.50", False),
        ("decimal", "integer", "5.5", None, True),
        ("text", "integer", "007", 7, True),
        ("text", "file", "a.pdf", None, True),
    ],
)
def test_a_type_changes_unless_that_would_alter_a_value(api, old, new, value, expected, is_lossy):
    database = Database(api, {"a": old}, [{"a": value}, {"a": None}])
    before = database.rows()
    assert api.try_apply(database.definition({"a": new})).is_success != is_lossy
    assert not is_lossy or database.rows() == before
    api.apply(database.definition({"a": new}), allowDataLoss=True)
    assert database.column("a") == [expected, None]


def test_a_key_is_refused_while_rows_share_its_value(api):
    database = Database(api, {"a": "text"}, [{"a": "x"}, {"a": "x"}])
    response = api.try_apply(database.definition({"a": "text!"}), allowDataLoss=True)
    assert ("share a value" in response.json()["detail"], len(database.rows())) == (True, 2)


def test_no_write_is_lost_or_refused_during_migrations(api):
    database = Database(api, {"n": "integer!"})
    with ThreadPoolExecutor(4) as pool:
        writes = pool.map(
            lambda n: api.ok("PUT", f"{database.path}/rows", {"rows": [{"n": n}]}), range(80)
        )
        for type_ in ("text!", "decimal!", "integer!") * 2:
            api.apply(database.definition({"n": type_}))
        assert len(list(writes)) == 80
    assert database.column("n", orderBy="n") == list(range(80))


def test_a_view_on_a_column_is_named_as_what_keeps_it_from_changing(stack, api):
    database = Database(api, {"a": "text", "b": "text"})
    stack.sql(f'CREATE VIEW "{database.name}" AS SELECT b FROM databases."{database.name}"')
    refused = api.try_apply(database.definition({"a": "text", "b": "integer"}))
    stack.sql(f'DROP VIEW "{database.name}"')
    assert refused.status_code == 422
    assert f'view "{database.name}" depends on' in refused.json()["detail"]


def test_a_refusal_tells_values_that_are_altered_from_those_that_are_emptied(api):
    days = [{"day": each} for each in ("2027-01-31", "2027-02-01", "soon")]
    refused = api.try_apply(Database(api, {"day": "text"}, days).definition({"day": "datetime"}))
    assert "alters 2 values and empties 1 value." in refused.json()["detail"]
