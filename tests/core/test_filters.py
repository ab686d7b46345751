import pytest

from stepwell.core.notes import Notes
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import parse_text

ITEM = {
    "zero": 0,
    "empty": "",
    "null": None,
    "price": 2.675,
    "exact": "12345678901234567890.125",
    "id": 8202522731445525542,
    "at": "2027-03-28T00:30:00-01:00",
    "stamp": 1800000000,
    "tags": [{"name": "a"}, {"name": "b"}],
    "text": 'a/b & "ż" {{x}}',
    "a|b": 1,
}


def resolve(template, **options):
    variables = Variables({"item": ITEM}, Notes(), **options)
    return variables.resolve(template), variables.notes.warnings


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{{item.typo | default("none")}}', "none"),
        ("{{item.empty|default(5)}}", 5),
        ("{{item.null | default([])}}", []),
        ("{{item.zero | default(5)}}", 0),
        ("{{item.typo | default('a | b}}, c')}}", "a | b}}, c"),
        ("{{item.tags | json}}", '[{"name":"a"},{"name":"b"}]'),
        ('{"q": {{item.text | json}}}', '{"q": "a/b & \\"ż\\" {{x}}"}'),
        ("{{item.at | date}}", "2027-03-28"),
        ('{{item.at | date("%d.%m %H:%M", "Europe/Warsaw")}}', "28.03 03:30"),
        ('{{item.stamp | date("%Y")}}', "2027"),
        ("{{item.price | round(2)}}", 2.68),
        ("{{item.price | round}}", 3),
        ("EUR {{item.zero | round(2) | default(0)}}", "EUR 0.00"),
        ('{{item.zero | date("%s", "Asia/Tokyo")}}', "0"),
        ("{{item.exact | round(2)}}", "12345678901234567890.13"),
        ("{{item.id | round(2)}}", 8202522731445525542),
        ("EUR {{item.zero | round(2)}}", "EUR 0.00"),
        ("{{item.tags[*].name | join}}", "a, b"),
        ('{{item.tags[*].name | join("+") | urlencode}}', "a%2Bb"),
        ("{{item.tags | length}}", 2),
        ('{{item["a|b"] | json}}', "1"),
        ('{{item.null | date | default("never")}}', "never"),
    ],
)
def test_a_filter_formats_its_value(template, expected):
    value, warnings = resolve(template, is_strict=True)
    assert (value, type(value), warnings) == (expected, type(expected), [])


@pytest.mark.parametrize("name", ["date", "round", "join"])
def test_a_value_that_a_filter_cannot_take_is_unresolved(name):
    value, [warning] = resolve(f"{{{{item.text | {name}}}}}")
    assert isinstance(value, Unresolved)
    assert f'"{name}" needs' in warning


@pytest.mark.parametrize(
    ("filters", "says"),
    [
        ("lenght", 'Did you mean "length"?'),
        ("default", 'like default("none")'),
        ('round("2")', "like round(2)"),
        ("round(-1)", "like round(2)"),
        ('date("%Y", "Mars/Olympus")', '"date" cannot take this'),
        ("default(item.other)", "is not a filter"),
        ("length + 1", "is not a filter"),
        ("", "is not a filter"),
    ],
)
def test_a_mistake_in_a_filter_is_named(filters, says):
    with pytest.raises(ValueError, match=r"filter|take") as raised:
        parse_text(f"{{{{item.x | {filters}}}}}")
    assert says in str(raised.value)
