import json

from tests.support.stack import ROOT, stepwell
from tests.support.steps import http, set_
from tests.support.waiting import until

HISTORIES = ROOT / "tests/replay/histories"


def test_ids_a_query_and_an_exported_file_are_replayed(stack, api, receiver, tmp_path):
    run = api.run(set_("a"), http("b", receiver.url))
    exported = tmp_path / "saved on Windows.json"
    exported.write_text(stack.history(run).to_json(), encoding="utf-8-sig", newline="\r\n")
    query = f"StepwellDefinition = 'automation/{run['automation']}'"
    until(lambda: stack.temporal(lambda client: client.count_workflows(query)).count)
    done = stack.cli("replay", run["workflowId"], f"run/{run['id']}", exported, "--query", query)
    assert (done.returncode, done.stdout) == (0, "4 workflows replayed, and 0 diverged.\n")


def test_the_first_divergence_is_named(tmp_path):
    """As if the code that recorded this had scheduled another activity for its second leg."""
    history = json.loads((HISTORIES / "run-chain.json").read_text())
    key = "activityTaskScheduledEventAttributes"
    _, second = (event for event in history["events"] if key in event)
    second[key]["activityType"]["name"] = "RunSomethingElse"
    (tmp_path / "old.json").write_text(json.dumps(history))
    done = stepwell("replay", tmp_path, HISTORIES / "job.json")
    assert (done.returncode, done.stderr) == (1, "")
    assert (
        f"at event {second['eventId']}, ActivityTaskScheduled RunSomethingElse `e`" in done.stdout
    )
    assert done.stdout.endswith("2 workflows replayed, and 1 diverged.\n")


def test_what_is_no_history_is_refused(stack):
    assert "it is not a history" in stepwell("replay", ROOT / "docs/definition.schema.json").stderr
    assert "no workflow in Temporal" in stack.cli("replay", "run-typo").stderr
