"""What a request comes to when its variables are missing or awkward. No server is needed."""

import json
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepwell.core.errors import Failure
from stepwell.core.integrations.tools import BUILT_IN
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.tools.arguments import arguments_for
from stepwell.core.tools.openapi import operations
from stepwell.core.tools.serializing import target_of
from stepwell.core.variables.resolver import Variables
from tests.support.values import json_values

HTTP, ORDERS = BUILT_IN["http"], "https://h.example/orders"
NO_VALUE = [{}, {"v": None}, {"v": ""}, {"v": " \n"}, {"v": []}, {"v": [None]}, {"v": {"a": None}}]

awkward = st.lists(
    st.sampled_from([*"\"'\\<>&=+%]-, \n\r\té1", "]]>", "-->", "{{v}}", "&amp;"]), max_size=6
).map("".join)


def filled(tool, template, item, **options):
    arguments = arguments_for(tool, template, Variables({"item": item}, Notes()), **options)
    tool.check(arguments, Masker())
    return arguments


def body_of(content_type, body, **item):
    template = {"url": ORDERS, "headers": {"Content-Type": content_type}, "body": body}
    return filled(HTTP, template, item)["body"]


def operation(method, **spec):
    text = {"type": "string"}
    parameters = [
        {"name": "shop", "in": "path", "schema": text},
        {"name": "customer", "in": "query", "schema": text},
        {"name": "where", "in": "query", "style": "deepObject", "schema": {"type": "object"}},
    ]
    paths = {"/{shop}/orders": {method: {"parameters": parameters, **spec}}}
    [only] = operations("set", {"paths": paths})
    return only


@pytest.mark.parametrize(
    "target",
    [
        {"url": ORDERS + "/{{item.v}}"},
        {"url": ORDERS + "/of-{{item.v}}"},
        {"url": ORDERS + "/{{item.v}}.json"},
        {"url": ORDERS + "{{item.v}}"},
        {"url": ORDERS + "?customer={{item.v}}"},
        {"url": ORDERS + "?customer={{item.v | urlencode}}"},
        {"url": "https://{{item.v}}h.example/orders"},
        {"url": "{{item.v}}/orders"},
        {"query": {"customer": "{{item.v}}"}},
        {"query": {"customer": "{{item.v | join}}"}},
        {"query": {"q": "customer:{{item.v}}"}},
        {"query": {"id": ["1", "{{item.v}}"]}},
        {"query": "{{item.v}}"},
    ],
    ids=str,
)
def test_a_change_is_not_sent_with_a_gap_anywhere_in_its_target(target):
    for item in NO_VALUE:
        for method in ("delete", "{{item.method}}"):
            template = {"method": method, "url": ORDERS, **target}
            with pytest.raises(Failure, match=r"item\.v.*could change more") as raised:
                filled(HTTP, template, {**item, "method": "PATCH"})
            assert (raised.value.code, raised.value.is_permanent) == ("unsafe_url", True)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("/{{item.v | default(null)}}", None),
        ('/{{item.v | default("")}}{{item.v | default("")}}/lines', None),
        ('/{{item.v | default("none")}}', " "),
        ("/{{item.v}}?all=1", "/"),
    ],
)
def test_a_segment_of_a_change_is_never_empty(path, value):
    with pytest.raises(Failure) as raised:
        filled(HTTP, {"method": "DELETE", "url": ORDERS + path}, {"v": value})
    assert raised.value.code == "unsafe_url"


def test_zero_false_and_the_authors_own_null_are_no_gaps():
    query = {"a": "{{item.zero}}", "b": "{{item.no}}", "c": None}
    template = {"method": "PUT", "url": ORDERS + "/{{item.zero}}", "query": query}
    arguments = filled(HTTP, template, {"zero": 0, "no": False})
    assert (arguments["url"], arguments["query"]) == (
        ORDERS + "/0",
        {"a": 0, "b": False, "c": None},
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("?a=X", ""),
        ("?a=X&b=1", "?b=1"),
        ("?b=1&a=X", "?b=1"),
        ("?a=X&c=X&b={{item.b}}&d=X#top", "?b=1#top"),
        ("?q=is:open+X", "?q=is:open+"),
        ('?a={{item.v | default("")}}', "?a="),
    ],
)
def test_an_optional_parameter_in_a_url_is_left_out(query, expected):
    url = ORDERS + query.replace("X", "{{item.v | default(null)}}")
    assert filled(HTTP, {"method": "DELETE", "url": url}, {"b": 1})["url"] == ORDERS + expected


@pytest.mark.parametrize(
    "query", [{"a": "{{item.v | default(null)}}"}, "{{item.v | default(null)}}"]
)
def test_an_optional_query_is_left_out(query):
    assert not filled(HTTP, {"method": "DELETE", "url": ORDERS, "query": query}, {}).get("query")


def test_an_optional_member_of_a_list_is_left_out():
    query = {"id": ["1", "{{item.v | default(null)}}"]}
    assert filled(HTTP, {"method": "PUT", "url": ORDERS, "query": query}, {})["query"] == {
        "id": ["1"]
    }


def test_a_read_goes_ahead_without_its_parameter():
    template = {"url": ORDERS, "query": {"since": "{{item.v}}"}}
    assert filled(HTTP, template, {})["query"] == {}
    assert filled(HTTP, {**template, "method": "POST"}, {}, only_reads=True)["query"] == {}


def test_a_webhook_is_a_change_unless_it_says_otherwise():
    with pytest.raises(Failure, match="this POST could change more"):
        filled(BUILT_IN["webhook.send"], {"url": ORDERS + "/{{item.v}}"}, {})


def test_a_webhook_refuses_a_file_that_it_would_only_describe():
    file = {"fileId": "1", "name": "a.pdf", "size": 1, "mime": "application/pdf"}
    template = {"url": ORDERS, "headers": {"content-type": file["mime"]}, "body": "{{item}}"}
    with pytest.raises(Failure, match="cannot carry a file"):
        filled(BUILT_IN["webhook.send"], template, file)


@pytest.mark.parametrize(
    "target",
    [{"customer": "{{item.v}}"}, {"shop": "shop-{{item.v}}"}, {"where": {"id": "{{item.v}}"}}],
)
def test_an_operation_that_changes_needs_every_parameter_that_it_names(target):
    for item in NO_VALUE:
        with pytest.raises(Failure, match="this DELETE could change more"):
            filled(operation("delete"), {"shop": "north", **target}, item)


@pytest.mark.parametrize(
    ("method", "customer"), [("delete", "{{item.v | default(null)}}"), ("get", "{{item.v}}")]
)
def test_an_operation_goes_ahead_without_what_is_optional(method, customer):
    arguments = filled(tool := operation(method), {"shop": "north", "customer": customer}, {})
    assert target_of(tool, arguments) == "/north/orders"


@given(awkward, json_values.filter(lambda value: not isinstance(value, str)))
def test_data_arrives_intact_inside_json(text, value):
    template = (
        r'{"a\"": "<{{item.t}}>", "k{{item.t}}": {{item.v}}, "json": {{item.t | json}}, '
        r'"bare": {{item.x}}, "nested": "{{item.v | json}}", "path": "C:\{{item.t}}"}'
    )
    body = body_of("application/ld+json; charset=utf-8", template, t=text, v=value, x=f"x{text}")
    parsed = json.loads(body)
    assert json.loads(parsed.pop("nested")) == value
    assert parsed == {
        'a"': f"<{text}>",
        f"k{text}": value,
        "json": text,
        "bare": f"x{text}",
        "path": f"C:\\{text}",
    }


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("[{{item.v}}]", '1, "admin"', r'["1, \"admin\""]'),
        ("[{{item.v}}]", "12.50", "[12.50]"),
        ("[{{item.v}}]", "007", '["007"]'),
        ("[{{item.v}}]", "", '[""]'),
        ("[{{item.v | round(2)}}]", 12.5, "[12.50]"),
        ("[{{item.typo}}, {{item.typo | json}}]", 1, "[null, null]"),
        ("[{{item.v | join}}]", [1, "2", "a]"], '[1,2,"a]"]'),
        ('{"tags": {{item.v | join}}}', ["a", "b"], '{"tags": "a, b"}'),
    ],
)
def test_outside_quotes_a_variable_is_a_json_value(template, value, expected):
    assert body_of("application/json", template, v=value) == expected


@given(awkward, awkward)
def test_data_arrives_intact_inside_xml(one, other):
    template = (
        '<?xml version="1.0"?><!-- it\'s {{item.a}}--><note a="{{item.a}}" b=\'>{{item.a}}\' '
        "c={{item.a}}><{{item.tag}}>{{item.a}}</{{item.tag}}>"
        '<raw><![CDATA[<"]{{item.a}}{{item.b}}]>]]>{{item.b}}</raw></note>'
    )
    note = ElementTree.fromstring(
        body_of("application/soap+xml", template, a=one, b=other, tag="t")
    )
    assert note.attrib == {"a": one, "b": f">{one}", "c": one}
    assert [(each.tag, each.text or "") for each in note] == [
        ("t", one),
        ("raw", f'<"]{one}{other}]>{other}'),
    ]


@pytest.mark.parametrize(
    ("template", "value", "cause"),
    [("<{{item.v}}/>", 'a admin="1"', "must be a name"), ("<a>{{item.v}}</a>", "\0", "control")],
)
def test_what_xml_cannot_carry_fails(template, value, cause):
    with pytest.raises(Failure, match=cause):
        body_of("text/xml", template, v=value)


@given(awkward)
def test_data_arrives_intact_inside_a_form(text):
    template = "a={{item.v}}&b={{item.v | urlencode}}&c={{item.v | json}}"
    body = body_of("application/x-www-form-urlencoded", template, v=text)
    encoded = json.dumps(text, ensure_ascii=False)
    assert parse_qsl(body, keep_blank_values=True) == [("a", text), ("b", text), ("c", encoded)]


def test_a_whole_body_and_plain_text_are_sent_as_they_are():
    assert body_of("application/json", " {{item.v}}\n", v='{"a": "<"}') == '{"a": "<"}'
    assert body_of("text/plain", '"{{item.v}}"', v='"<&') == '""<&"'


def test_the_content_type_may_come_from_a_variable_or_from_an_operation():
    assert body_of("{{item.type}}", "<a>{{item.v}}</a>", v="<", type="text/xml") == "<a>&lt;</a>"
    tool = operation("post", requestBody={"content": {"application/xml": {}}})
    arguments = filled(tool, {"shop": "north", "body": "<a>{{item.v}}</a>"}, {"v": "<"})
    assert arguments["body"] == "<a>&lt;</a>"


@pytest.mark.parametrize(
    ("made", "target"),
    [
        (ORDERS + "/{{item.v}}", {"url": "{{item.made}}"}),
        ("of/{{item.v}}", {"url": ORDERS + "/{{item.made | default(null)}}"}),
        ("of-{{item.v}}", {"url": ORDERS + "?q={{item.made | urlencode}}"}),
        ({"owner": "{{item.v}}", "state": "old"}, {"query": "{{item.made}}"}),
        ({"q": ["is:{{item.v}}"]}, {"query": "{{item.made}}"}),
    ],
    ids=str,
)
def test_a_value_that_was_put_together_with_a_gap_changes_nothing(made, target):
    template = {"method": "DELETE", "url": ORDERS, **target}
    for item in NO_VALUE:
        value = Variables({"item": item}, Notes()).resolve(made)
        with pytest.raises(Failure, match="could change more than was meant"):
            filled(HTTP, template, {"made": value})
    assert filled(HTTP, template, {"made": Variables({"item": {"v": 7}}, Notes()).resolve(made)})


def test_default_null_is_advised_only_where_a_parameter_can_be_left_out():
    def is_advised(tool, **template):
        with pytest.raises(Failure) as raised:
            filled(tool, template, {})
        return "default(null)" in str(raised.value)

    assert not is_advised(HTTP, method="DELETE", url=ORDERS + "/{{item.v}}?all=1")
    assert is_advised(HTTP, method="DELETE", url=ORDERS + "?a={{item.v}}")
    assert is_advised(HTTP, method="DELETE", url=ORDERS, query={"a": "{{item.v}}"})
    assert not is_advised(operation("delete"), shop="{{item.v}}")
    assert is_advised(operation("delete"), shop="north", customer="{{item.v}}")


@pytest.mark.parametrize(
    ("body", "sent"),
    [
        ('{"n":"{{item.v}}"}', r'{"n":"a\"&<"}'),
        (' [{"n": {{item.v}}}]\n', ' [{"n": "a\\"&<"}]\n'),
        ("<n>{{item.v}}</n>", "<n>a&quot;&amp;&lt;</n>"),
        ("n={{item.v}}&m=1", "n=a%22%26%3C&m=1"),
        ("[{{item.v}}]", '[a"&<]'),
        ("Hi {{item.v}}", 'Hi a"&<'),
    ],
)
def test_data_stays_data_in_a_body_that_has_no_content_type(body, sent):
    assert filled(HTTP, {"url": ORDERS, "body": body}, {"v": 'a"&<'})["body"] == sent


@pytest.mark.parametrize(
    ("value", "warnings"), [("***", 1), ({"key": "Bearer ***"}, 1), ("a ***bold*** word", 0)]
)
def test_sending_a_masked_value_is_warned_of(value, warnings):
    variables = Variables({"item": {"v": value}}, Notes())
    arguments_for(HTTP, {"url": ORDERS, "body": ["{{item.v}}", "***"]}, variables)
    assert len(variables.notes.warnings) == warnings
