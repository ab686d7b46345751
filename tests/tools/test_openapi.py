"""Documents as they are really published. No server is needed."""

import pytest

from stepwell.core.definitions.validation import check
from stepwell.core.tools.documents import read_document, trimmed
from stepwell.core.tools.openapi import operations
from stepwell.core.tools.serializing import target_of


def operation(spec, path="/things", **schemas):
    document = {"openapi": "3.0.0", "paths": {path: {"post": spec}}}
    [only] = operations("set", trimmed({**document, "components": {"schemas": schemas}}))
    return only


def mistakes(schema, body, has_variables=False, **schemas):
    spec = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    problems = operation(spec, **schemas).problems({"body": body}, has_variables=has_variables)
    return [each.message for each in problems]


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def test_every_operation_gets_a_name_of_its_own():
    paths = {
        "/a": {"get": {"operationId": "List all (v2)"}, "put": {"operationId": "same"}},
        "/a/{id}": {"get": {}, "put": {"operationId": "same"}, "summary": "Not an operation"},
        "/a/id": {"get": {"operationId": "…"}},
    }
    names = [each.name for each in operations("set", {"paths": paths})]
    assert names == [
        "set.List_all_v2",
        "set.put_a",
        "set.get_a_id",
        "set.put_a_id",
        "set.get_a_id_2",
    ]


@pytest.mark.parametrize(
    ("schema", "body"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None),
        ({"oneOf": [{"type": "object"}, {"properties": {}}]}, {}),
        ({"required": ["id"], "properties": {"id": {"readOnly": True}}}, {}),
        ({"type": "file", "required": True, "minimum": "1", "exclusiveMinimum": True}, 0),
        ({"pattern": "^(?!a)"}, "b"),
        ({"patternProperties": {"^x": {}}, "additionalProperties": False}, {"xy": 1}),
        ({"$ref": "https://example.com/schema.json", "$id": "https://example.com/"}, 1),
        (ref("Missing"), 1),
        (ref("Itself"), 1),
    ],
)
def test_what_a_schema_cannot_settle_is_left_to_the_service(schema, body):
    assert mistakes(schema, body, Itself=ref("Itself")) == []


def test_a_schema_that_would_take_for_ever_is_not_waited_for():
    assert mistakes({"pattern": "^(a+)+$"}, "a" * 100 + "!") == ['"body" must match ^(a+)+$.']
    doubling = {f"S{n}": {"allOf": [ref(f"S{n + 1}")] * 2} for n in range(60)}
    assert mistakes(ref("S0"), 1, **doubling) == []


def test_saving_leaves_a_long_check_to_the_run():
    doubling = {f"S{n}": {"allOf": [ref(f"S{n + 1}")] * 2} for n in range(11)}
    schema = {"allOf": [ref("S0"), {"type": "string"}]}
    assert mistakes(schema, 1, has_variables=True, **doubling) == []
    assert mistakes(schema, 1, **doubling) == ['"body" must be text, not a number.']


def test_a_variable_passes_on_saving_and_a_mistake_beside_it_does_not():
    schema = {"properties": {"n": {"type": "integer"}}, "additionalProperties": False}
    assert mistakes(schema, {"n": "{{item}}"}, has_variables=True) == []
    assert mistakes(schema, {"n": "{{item}}"}) == ['"n" must be a whole number, not a string.']
    assert mistakes(schema, {"m": "{{item}}"}, has_variables=True) == ['unknown key "m". Use "n".']


@pytest.mark.parametrize(
    ("style", "value", "query"),
    [
        ({}, [1, 2], "q=1&q=2"),
        ({}, {"a": 1}, "a=1"),
        ({"explode": False}, [1, 2], "q=1%2C2"),
        ({"style": "pipeDelimited"}, [1, 2], "q=1%7C2"),
        ({"style": "deepObject"}, {"a": {"b": [True]}}, "q%5Ba%5D%5Bb%5D%5B0%5D=true"),
        ({"content": {"application/json": {}}}, [1], "q=%5B1%5D"),
    ],
)
def test_a_parameter_is_written_in_its_style(style, value, query):
    given = operation({"parameters": [{"name": "q", "in": "query", **style}]}, "/{q}")
    assert target_of(given, {"q": "x y", "query_q": value}) == f"/x%20y?{query}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"swagger": "2.0"}', "Convert it to OpenAPI 3"),
        ("<html>", 'lacks "openapi'),
        ("openapi: 3.0.0\npaths: [", "not valid YAML"),
        ("[" * 100_000, "nests deeper"),
        (
            "openapi: 3.0.0\na0: &a0 [text]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 1000}]\n" for n in range(5)),
            "larger than the limit",
        ),
    ],
    ids=["swagger", "page", "broken", "deep", "aliases"],
)
def test_a_document_that_cannot_be_used_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_document(text)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "Toolset", "name": "event", "mcp": {"url": "https://a.example"}}, "event-api"),
        ({"kind": "Toolset", "mcp": {"url": "file:///server"}}, "must begin with http"),
        ({"kind": "Toolset", "openapi": {}}, 'exactly one of "url"'),
        ({"kind": "Connection", "apiKey": {"secret": "a"}}, '"baseUrl" is required'),
        ({"kind": "Connection", "baseUrl": "https://a:b@a.example"}, "no password"),
        ({"kind": "Connection"}, '"baseUrl" is required'),
    ],
)
def test_a_toolset_or_a_connection_that_cannot_work_is_a_mistake(fields, cause):
    [problem] = check([{"name": "a", **fields}]).problems
    assert cause in problem.message


def test_trimming_keeps_only_what_requests_refer_to_and_always_in_one_order():
    used = {f"S{n:02}": {"type": "string"} for n in range(20)}
    parameters = [{"name": name, "in": "query", "schema": ref(name)} for name in used]
    paths = {"/a": {"get": {"parameters": parameters, "responses": {"200": ref("Answer")}}}}
    kept = trimmed({"paths": paths, "components": {"schemas": {"Answer": {"title": "A"}, **used}}})
    assert list(kept["components"]["schemas"]) == list(used)
