"""HTTP, the Python client, gRPC, MCP and the command line offer the same records and actions.

HTTP is the measure. What each of the others has is found by looking at it, so a field or an action
that is added to only some of them fails here, unless ABSENT says why.
"""

import inspect
import json
import re
from dataclasses import dataclass

import pytest
from pydantic.alias_generators import to_camel, to_snake
from typer.testing import CliRunner

from stepwell.api.grpc.server import SERVICE
from stepwell.api.mcp.executions import TOOLS
from stepwell.cli.main import app
from stepwell.client import records
from stepwell.client.executions import Jobs, Runs
from stepwell.client.messages import Events, Webhooks
from tests.support.api import unique
from tests.support.assistant import Assistant
from tests.support.steps import main, set_


@dataclass(frozen=True)
class Kind:
    collection: str
    """Its place under /v1."""
    record: str
    """The name of its record in the client and in stepwell.proto."""
    resource: type
    """The part of the client that acts on it."""


KINDS = {
    "run": Kind("runs", "Run", Runs),
    "job": Kind("jobs", "Job", Jobs),
    "webhook": Kind("webhooks", "Delivery", Webhooks),
    "event": Kind("event-history", "Event", Events),
}

_ONLY_LISTS = "Deleting takes a record out of lists, and gRPC has no lists."
_NEVER_DELETES = "No tool deletes, since text that an assistant reads can steer it."
_ONLY_BUILDS = "An assistant builds and mends automations and jobs, and sends nothing by itself."
ABSENT = {
    ("gRPC", "job", "delete"): _ONLY_LISTS,
    ("gRPC", "job", "restore"): _ONLY_LISTS,
    ("gRPC", "webhook", "delete"): _ONLY_LISTS,
    ("gRPC", "webhook", "restore"): _ONLY_LISTS,
    ("MCP", "job", "delete"): _NEVER_DELETES,
    ("MCP", "job", "restore"): _NEVER_DELETES,
    ("MCP", "webhook", "*"): _ONLY_BUILDS,
    ("MCP", "event", "*"): _ONLY_BUILDS,
}
"""Why a surface lacks an action, or with `*` the whole kind."""

COMMANDS = {
    ("run", "cancel"): "cancel run/{id}",
    ("run", "retry"): "retry run/{id} --from a --current --keep-items",
    ("job", "cancel"): "cancel job/{id}",
    ("job", "retry"): "retry job/{id} --input [1]",
    ("job", "run_now"): "run-now job/{id}",
    ("job", "delete"): "delete job/{id}",
    ("job", "restore"): "restore job/{id}",
    ("webhook", "cancel"): "cancel webhook/{id}",
    ("webhook", "resend"): "webhook resend {id}",
    ("webhook", "delete"): "delete webhook/{id}",
    ("webhook", "restore"): "restore webhook/{id}",
    ("event", "replay"): "publish --again {id} --only a",
}
"""Each action on the command line, with all of its options."""

ID = "00000000-0000-0000-0000-000000000000"
STARTS_AND_READS = {
    *("start", "start_agent", "publish", "send"),
    *("get", "list", "wait", "wait_for_last_attempt", "watch", "logs", "steps"),
}
OF_ANY_CALL = {"id", "wait", "idempotencyKey"}


def is_absent(surface, noun, action="*"):
    return (surface, noun, action) in ABSENT or (surface, noun, "*") in ABSENT


@pytest.fixture(scope="module")
def openapi(stack):
    return stack.api.get("/openapi.json")


def properties_of(schema, openapi):
    """Return the properties of the object that a schema holds, as it is or in a list."""
    named = re.search(r"schemas/(\w+)", json.dumps(schema))
    return openapi["components"]["schemas"][named[1]].get("properties", {}) if named else {}


# Each of these gives a surface's actions, as {(noun, action): the names of its arguments}.


def http_actions(openapi):
    def arguments(operation):
        query = [each["name"] for each in operation["parameters"] if each["in"] == "query"]
        return {*query, *properties_of(operation.get("requestBody"), openapi)} - OF_ANY_CALL

    return {
        (noun, (place[1] or method).replace("-", "_")): arguments(operation)
        for noun, kind in KINDS.items()
        for path, operations in openapi["paths"].items()
        if (place := re.fullmatch(rf"/v1/{kind.collection}/\{{id\}}(?:.*/([\w-]+))?", path))
        for method, operation in operations.items()
        if method != "get"
    }


def python_actions(_receiver):
    def arguments(method):
        parameters = inspect.signature(method).parameters.values()
        named = {to_camel(each.name) for each in parameters if each.kind != each.POSITIONAL_ONLY}
        return named - OF_ANY_CALL

    return {
        (noun, name): arguments(getattr(kind.resource, name))
        for noun, kind in KINDS.items()
        for name in dir(kind.resource)
        if not name.startswith("_") and name not in STARTS_AND_READS
    }


def actions_named(arguments_by_name):
    """Take the noun out of names such as `cancel_run` and `run_job_now`."""
    found = {}
    for name, arguments in arguments_by_name.items():
        verb, noun, *rest = name.split("_")
        if verb not in STARTS_AND_READS:
            found[noun, "_".join([verb, *rest])] = set(arguments) - OF_ANY_CALL
    return found


def http_name(field):
    return field.json_name.removesuffix("Json")


def grpc_actions(_receiver):
    return actions_named(
        {to_snake(each.name): map(http_name, each.input_type.fields) for each in SERVICE.methods}
    )


def mcp_actions(_receiver):
    return actions_named({each.tool_name: each.model_json_schema()["properties"] for each in TOOLS})


def cli_actions(receiver):
    """The command line is built on HTTP, so each command is known by the request that it sends."""
    found = {}
    for (noun, action), command in COMMANDS.items():
        env = {"STEPWELL_URL": receiver.url, "STEPWELL_API_KEY": "key"}
        receiver.requests.clear()
        CliRunner().invoke(app, command.format(id=ID).split(), env=env)
        [request] = receiver.requests
        body = request.json if request.body else {}
        if request.path == "/v1/jobs/bulk":
            collection, sent, body = "jobs", body["action"], {}
        else:
            collection, _, *rest = request.path.split("/")[2:]
            sent = rest[-1] if rest else request.method.lower()
        assert (collection, sent.replace("-", "_")) == (KINDS[noun].collection, action)
        found[noun, action] = {*body, *request.query}
    return found


ACTIONS = {"Python": python_actions, "gRPC": grpc_actions, "MCP": mcp_actions, "CLI": cli_actions}


@pytest.mark.parametrize("surface", ACTIONS)
def test_a_surface_has_the_actions_of_http_with_their_arguments(openapi, receiver, surface):
    over_http = http_actions(openapi)
    expected = {key: each for key, each in over_http.items() if not is_absent(surface, *key)}
    assert ACTIONS[surface](receiver) == expected, "Add it to the other surfaces, or to ABSENT."


def test_only_what_exists_is_said_to_be_absent(openapi):
    existing = {*http_actions(openapi), *((noun, "*") for noun in KINDS)}
    assert {(noun, action) for _, noun, action in ABSENT} <= existing


@pytest.mark.parametrize("noun", KINDS)
def test_the_client_and_grpc_declare_the_fields_of_http_at_every_depth(openapi, noun):
    def in_schema(properties):
        return {key: in_schema(properties_of(each, openapi)) for key, each in properties.items()}

    def in_message(message):
        if message is None or message.name == "Timestamp":
            return {}
        if message.GetOptions().map_entry:
            return in_message(message.fields_by_name["value"].message_type)
        return {http_name(field): in_message(field.message_type) for field in message.fields}

    def in_record(schema, named):
        found = {}
        for key, each in schema.get("properties", {}).items():
            inner = re.search(r"\$defs/(\w+)", json.dumps(each))
            found[key] = in_record(named[inner[1]], named) if inner else {}
        return found

    name = KINDS[noun].record
    expected = in_schema(openapi["components"]["schemas"][f"{name}View"]["properties"])
    assert in_message(SERVICE.file.message_types_by_name[name]) == expected, "Mend stepwell.proto."
    record = getattr(records, name).model_json_schema()
    assert in_record(record, record["$defs"]) == expected, "Run scripts/generate_records.py."


@pytest.mark.parametrize("noun", KINDS)
def test_the_command_line_and_mcp_show_the_fields_of_http(api, receiver, noun):
    start = {
        "run": lambda: api.run(set_("a")),
        "job": lambda: api.job(main("return 1"), [1]),
        "webhook": lambda: api.ok("POST", "/v1/webhooks", {"url": receiver.url}, wait=60),
        "event": lambda: api.publish(unique("CUSTOM_SHOWN")),
    }
    collection, id_ = KINDS[noun].collection, start[noun]()["id"]
    over_http = api.get(f"/v1/{collection}/{id_}", wait=60)
    env = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": api.key}
    printed = CliRunner().invoke(app, ["get", f"{collection}/{id_}", "--json"], env=env).stdout
    assert json.loads(printed) == over_http
    if is_absent("MCP", noun):
        assert f"get_{noun}" not in [each.tool_name for each in TOOLS]
    else:
        # To save a model's context, a tool leaves out what is null, and adds a job's log.
        shown = Assistant(api).call(f"get_{noun}", id=id_).keys() - {"log"}
        assert shown == {key for key, value in over_http.items() if value is not None}
