"""What the Python client promises apart from its behaviour."""

import subprocess
import sys

import pytest

from scripts import generate_records
from stepwell.client import records
from tests.support.stack import ROOT

SCHEMAS = {
    records.Job: "JobView",
    records.JobSummary: "JobSummary",
    records.LogLine: "LogLineView",
    records.Run: "RunView",
    records.RunSummary: "RunSummary",
    records.Event: "EventView",
    records.EventSummary: "EventSummary",
    records.Delivery: "DeliveryView",
    records.DeliverySummary: "DeliverySummary",
    records.Approval: "ApprovalView",
    records.Incident: "IncidentView",
    records.Definition: "DefinitionView",
    records.Applied: "Applied",
    records.Secret: "SecretView",
    records.Written: "Written",
    records.ProjectFile: "ProjectFileView",
    records.StoredFile: "EntryView",
}


def shape(schema, named):
    """The keys and types at any depth. To the client, an id or one of a few words is text."""
    if "$ref" in schema:
        return shape(named[schema["$ref"].rpartition("/")[2]], named)
    if "anyOf" in schema:
        return [shape(each, named) for each in schema["anyOf"]]
    if "properties" in schema:
        return {key: shape(each, named) for key, each in schema["properties"].items()}
    if "items" in schema:
        return ("array", shape(schema["items"], named))
    return "time" if schema.get("format") == "date-time" else schema.get("type", "any")


@pytest.fixture(scope="module")
def served(stack):
    return stack.api.get("/openapi.json")["components"]["schemas"]


@pytest.mark.parametrize("record", SCHEMAS)
def test_a_record_has_the_fields_and_types_that_the_api_gives(served, record):
    own = record.model_json_schema()
    assert shape(own, own.get("$defs")) == shape(served[SCHEMAS[record]], served)


def test_the_records_are_those_that_the_generator_writes():
    is_fresh = generate_records.RECORDS.read_text() == generate_records.source()
    assert is_fresh, "Run `python scripts/generate_records.py`."


def test_a_newer_server_may_add_fields_and_words():
    started = {"type": "trial", "id": "1", "added": 1}
    known = {"subscription": "s", "target": "t", "status": "POSTPONED", "reason": None}
    target = records.Target.model_validate(
        dict.fromkeys(each.alias for each in records.Target.model_fields.values())
        | known
        | {"started": started, "added": 2}
    )
    assert (target.status, target.started.type) == ("POSTPONED", "trial")


def imported_by(module):
    script = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_importing_it_imports_no_server():
    server = {"fastapi", "asyncpg", "temporalio", "grpc", "stepwell.api", "stepwell.resources"}
    assert imported_by("stepwell.client") & server == set()


def test_the_command_imports_nothing_heavy_until_it_is_needed():
    assert imported_by("stepwell.cli.main") & {"grpc", "httpx", "pydantic", "rich"} == set()


def test_a_type_checker_tells_the_two_clients_apart():
    command = [sys.executable, "-m", "mypy", "tests/clients/typed_use.py"]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout
