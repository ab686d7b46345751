from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import POSITIVE_OF, Condition, Operator
from stepwell.core.errors import Failure
from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Variables
from tests.support.steps import where
from tests.support.values import json_values

CONDITION = TypeAdapter(Condition)
MISSING = object()
WITHOUT_VALUE = {"empty", "notEmpty", "exists", "notExists"}


def decide(condition, field, **others):
    notes, item = Notes(), ({} if field is MISSING else {"f": field}) | others
    return holds(
        CONDITION.validate_python(condition), Variables({"item": item}, notes)
    ), notes.warnings


def compare(field, op, *value, **options):
    return decide(where("item.f", op, *value, **options), field)


@pytest.mark.parametrize(
    ("field", "expected"),
    [("", False), ([], False), ({}, False), (None, False), (0, True), (False, True)],
)
def test_zero_and_false_are_not_empty(field, expected):
    assert compare(field, "notEmpty") == (expected, [])


@pytest.mark.parametrize(
    ("field", "op", "value", "expected"),
    [
        ("5", "eq", 5, True),
        (5.0, "eq", "5", True),
        ("5.0", "eq", "5", False),
        ("10", "gt", "9", True),
        ("b", "gt", "a", True),
        ("false", "eq", False, True),
        (True, "eq", "true", True),
        (0.1, "eq", "0.1", True),
        (8202522731445525542, "eq", 8202522731445525543, False),
        ("8202522731445525542", "lt", 8202522731445525543, True),
        ([1, {"a": 2.0}], "eq", [1, {"a": 2}], True),
        ([True], "eq", [1], False),
        ({"a": 1, "b": 2}, "eq", {"b": 2, "a": 1}, True),
        (None, "eq", 0, False),
        ("2027-01-01T10:00:00+02:00", "before", "2027-01-01T09:00:00Z", True),
        ("2027-01-01T10:00:00+02:00", "eq", "2027-01-01T08:00:00Z", True),
        ("2027-01-01T23:30:00-01:00", "gte", "2027-01-02", True),
        ("2027-01-01T00:00:00.000000002Z", "after", "2027-01-01T00:00:00.000000001Z", True),
        ("2", "in", [1, 2], True),
        (3, "in", ["a", 1], False),
        (["bug", "ui"], "contains", "bug", True),
        (["debug"], "contains", "bug", False),
        ("debug", "contains", "bug", True),
        ({"bug": 1}, "contains", "bug", True),
        (12345, "startsWith", "12", True),
        ("report.csv", "endsWith", ".CSV", False),
        ("order 66", "regex", r"\d+$", True),
        ([1, 2], "lengthEq", 2, True),
        ("abc", "lengthGt", 2, True),
        ({}, "lengthLt", 1, True),
    ],
)
def test_loose_comparisons(field, op, value, expected):
    assert compare(field, op, value) == (expected, [])


@pytest.mark.parametrize(
    ("field", "op", "value"),
    [
        ([], "eq", "6535"),
        (True, "eq", 1),
        (1, "eq", True),
        ("", "eq", 0),
        ("soon", "before", "2027-01-01"),
        ("nan", "gt", 0),
        ("1_000", "eq", 1000),
        (5, "lengthEq", 1),
    ],
)
def test_what_cannot_be_converted_does_not_match_and_warns(field, op, value):
    matched, [warning] = compare(field, op, value)
    assert not matched
    assert "item.f" in warning


def test_strict_mode_fails_naming_both_types():
    with pytest.raises(Failure, match="which is a string, with a number"):
        compare("5", "eq", 5, strict=True)
    assert compare("2027-01-01", "before", "2027-01-02", strict=True) == (True, [])


def test_options_pass_down_from_a_group_unless_overridden():
    loud = where("item.f", "eq", "BUG")
    assert decide({"and": [{"not": {"not": loud}}], "caseSensitive": False}, "bug")[0]
    assert not decide({"or": [loud | {"caseSensitive": True}], "caseSensitive": False}, "bug")[0]
    assert compare("Bug", "regex", r"^b\S+", caseSensitive=False)[0]


def test_a_declared_type_decides_how_to_compare():
    assert compare("10", "lt", "9", type="string") == (True, [])
    assert compare("05", "eq", "5.0", type="number") == (True, [])


@pytest.mark.parametrize(
    ("op", "value", "expected"),
    [
        ("empty", (), True),
        ("eq", (None,), True),
        ("eq", ("",), False),
        ("ne", (0,), True),
        ("gt", (-1,), False),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_a_missing_field_is_empty_and_equals_only_null(op, value, expected, strict):
    matched, [warning] = compare(MISSING, op, *value, strict=strict)
    assert matched is expected
    assert 'has no "f"' in warning


def test_exists_does_not_warn_and_guards_what_follows():
    assert compare(MISSING, "notExists") == (True, [])
    assert compare(False, "exists") == (True, [])
    guarded = {"and": [where("item.f", "exists"), where("item.f", "gt", 1)]}
    assert decide(guarded, MISSING) == (False, [])


@pytest.mark.parametrize("op", sorted(set(get_args(Operator)) - WITHOUT_VALUE))
@pytest.mark.parametrize(
    "value", ["{{item.typo}}", "x{{item.typo}}", ["b", "{{item.typo}}"], "{{item.rows[*].typo}}"]
)
def test_a_comparison_with_an_unresolved_value_never_passes(op, value):
    test = where("item.f", op, value)
    for condition in (test, {"not": test}, {"not": {"not": test}}, {"not": {"or": [test]}}):
        matched, [warning] = decide(condition, "a", rows=[{"typo": "b"}, {}])
        assert not matched
        assert "typo" in warning


def test_a_group_is_decided_by_its_other_members_where_they_are_enough():
    unknown = where("item.f", "eq", "{{item.typo}}")
    true, false = where("item.f", "eq", 1), where("item.f", "eq", 2)
    assert decide({"or": [unknown, true]}, 1)[0]
    assert decide({"not": {"and": [unknown, false]}}, 1)[0]
    assert not decide({"not": {"and": [unknown, true]}}, 1)[0]
    assert not decide({"not": {"or": [unknown, false]}}, 1)[0]


def test_a_default_makes_a_block_list_optional():
    assert compare("a", "notIn", "{{item.blocked | default([])}}") == (True, [])


@pytest.mark.parametrize("blocked", [None, "a", [{"email": "a"}], [{"email": "a"}] * 40])
def test_a_block_list_that_could_match_nothing_lets_nothing_through(blocked):
    matched, [_warning] = decide(where("item.f", "notIn", "{{item.v}}"), "a", v=blocked)
    assert not matched


def test_exists_does_not_excuse_a_field_of_several_items():
    with pytest.raises(Failure, match="needs an index"):
        decide(where("item.f.name", "exists"), [{"name": "a"}, {"name": "b"}])


@pytest.mark.parametrize(
    ("field", "op", "value"),
    [("[]", "lengthGt", (0,)), ("[]", "notEmpty", ()), ({"a": 1}, "contains", ("a",))],
)
def test_strict_mode_keeps_to_a_declared_type(field, op, value):
    with pytest.raises(Failure, match="it needs a list"):
        compare(field, op, *value, type="list", strict=True)


def test_text_has_no_length_as_a_list():
    matched, [_warning] = compare("[]", "lengthGt", 0, type="list")
    assert not matched
    assert compare([1], "lengthGt", 0, type="list", strict=True) == (True, [])


@pytest.mark.parametrize(
    ("pattern", "spelling"),
    [("/^inv-[0-9]+$/i", "(?i)^inv-[0-9]+$"), ("/^a/", "^a"), ("/{{item.v}}/g", "{{item.v}}")],
)
def test_a_pattern_between_slashes_is_a_mistake_that_still_loads(pattern, spelling):
    comparison = CONDITION.validate_python(where("item.f", "regex", pattern))
    assert f"Write '{spelling}'" in comparison.value_mistake()


@pytest.mark.parametrize("pattern", ["/api/", "/assets/img", "/orders/[0-9]+/", "^/a/i", r"/\$/"])
def test_a_pattern_for_a_path_is_no_mistake(pattern):
    assert CONDITION.validate_python(where("item.f", "regex", pattern)).value_mistake() is None


def test_a_scalar_sought_in_a_list_of_objects_warns():
    matched, [warning] = compare([{"name": "bug"}], "contains", "bug")
    assert not matched
    assert "labels[*].name" in warning


def test_a_pattern_that_backtracking_could_never_finish_is_decided():
    assert compare("a" * 100_000 + "!", "regex", "^(a+)+$") == (False, [])


def test_a_pattern_from_a_variable_that_is_not_valid_fails_the_step():
    with pytest.raises(Failure, match="not valid RE2"):
        decide(where("item.f", "regex", "{{item.pattern}}"), "a", pattern="(")


def outcome(op, field, value, **options):
    """The value comes through a variable, as data does."""
    operands = () if POSITIVE_OF.get(op, op) in ("empty", "exists") else ("{{item.v}}",)
    try:
        return decide(where("item.f", op, *operands, **options), field, v=value)[0]
    except Failure:
        return None


@given(
    st.sampled_from(sorted(POSITIVE_OF)),
    json_values | st.just(MISSING),
    json_values,
    st.booleans(),
    st.booleans(),
)
def test_a_negative_operator_is_the_opposite_unless_a_warning_says_why_neither_holds(
    negative, field, value, strict, sensitive
):
    options = {"strict": strict, "caseSensitive": sensitive}
    both = {outcome(op, field, value, **options) for op in (negative, POSITIVE_OF[negative])}
    if both == {False}:
        assert decide(where("item.f", negative, "{{item.v}}", **options), field, v=value)[1]
    else:
        assert both in ({True, False}, {None})


@given(
    st.sampled_from(["eq", "gt", "in", "contains", "endsWith", "after", "lengthLt"]),
    json_values,
    json_values,
)
def test_loose_mode_always_decides_and_agrees_with_strict_mode_on_a_match(op, field, value):
    loose = outcome(op, field, value)
    assert loose is not None
    assert loose or not outcome(op, field, value, strict=True)


@given(json_values)
def test_every_value_equals_itself(value):
    assert outcome("eq", value, value, strict=True)


@given(st.integers(), st.integers(), st.booleans())
def test_integers_order_exactly_whether_or_not_they_are_text(one, other, as_text):
    field = str(one) if as_text else one
    assert [outcome(op, field, other) for op in ("lt", "eq", "gt")] == [
        one < other,
        one == other,
        one > other,
    ]


@given(st.lists(json_values, min_size=1, max_size=6), json_values, st.data())
def test_a_long_list_is_searched_as_a_short_one_is(members, other, data):
    sought = data.draw(st.sampled_from([other, *members, str(members[0]).upper()]))
    options = data.draw(
        st.fixed_dictionaries(
            {"strict": st.booleans(), "caseSensitive": st.booleans()},
            optional={"type": st.sampled_from(["string", "number", "boolean", "datetime", "list"])},
        )
    )
    assert outcome("in", sought, members * 40, **options) == outcome(
        "in", sought, members, **options
    )
    assert outcome("contains", members * 40, sought, **options) == outcome(
        "contains", members, sought, **options
    )


def test_a_filter_against_a_long_list_reads_the_list_once():
    class Counted(dict):
        reads = 0

        def __getitem__(self, key):
            Counted.reads += 1
            return super().__getitem__(key)

    variables = Variables({"known": [Counted(id=n) for n in range(500)]}, Notes())
    condition = CONDITION.validate_python(where("item", "in", "{{known[*].id}}"))
    assert sum(holds(condition, variables.with_item(str(n))) for n in range(250, 750)) == 250
    assert Counted.reads == 500


@pytest.mark.parametrize("op", ["contains", "notContains", "startsWith", "endsWith", "regex"])
def test_a_search_for_a_variable_that_is_blank_never_passes(op):
    search = where("item.f", op, "{{item.q}}")
    for condition in (search, {"not": search}):
        passes, [warning] = decide(condition, "some text", q="")
        assert (passes, "{{item.q}} is blank" in warning) == (False, True)


def test_a_search_whose_author_allows_blank_text_passes():
    assert decide(where("item.f", "contains", '{{item.q | default("")}}'), "text") == (True, [])
