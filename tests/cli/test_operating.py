"""Commands run inside the test's process, which saves each one's start-up, on the real stack."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from stepwell.cli.main import app
from stepwell.client.errors import ApiError
from tests.support.api import unique
from tests.support.incidents import an_incident
from tests.support.receiver import Reply
from tests.support.stack import STEPWELL, environment, stepwell
from tests.support.steps import approval, code, for_each, http, main, set_
from tests.support.waiting import later, until


class Cli:
    def __init__(self, api):
        self.env = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": api.key}

    def attempt(self, *words):
        return CliRunner().invoke(app, words, env=self.env, catch_exceptions=False)

    def __call__(self, *words):
        result = self.attempt(*words)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *words):
        return json.loads(self(*words, "--json"))


@pytest.fixture
def cli(api):
    return Cli(api)


@pytest.mark.parametrize(
    "words",
    [
        *(f"get {each}" for each in ("runs", "jobs", "webhooks", "event-history", "event-types")),
        *(f"get {each}" for each in ("storage", "audit", "messages", "approvals", "users")),
        *("overview", "whoami", "credits", "credits admin", "credits admin --ledger", "usage"),
        *("notifications", "tools", "key list admin"),
    ],
)
def test_records_show_as_a_table_and_as_json(cli, words):
    table, records = cli(*words.split()), cli.json(*words.split())
    assert table.split()[0].isupper() or (table, records) == ("There are none.\n", [])


def test_a_filter_that_a_list_does_not_have_is_refused(cli):
    result = cli.attempt("get", "runs", "--template", "export")
    assert (result.exit_code, result.stdout) == (2, "")
    assert '--template: it does not apply here. Use "--automation"' in result.stderr


def test_a_list_is_filtered_and_says_when_it_is_cut(cli):
    type_ = unique("CUSTOM_LISTED")
    ids = [cli.json("publish", type_, "--metadata", f'{{"n": {n}}}')["id"] for n in range(3)]
    found = cli.json("get", "event-history", "--type", type_, "--metadata", "n=1")
    assert [each["id"] for each in found] == [ids[1]]
    for limit, notice in (("2", "These are the first 2. For more, raise --limit.\n"), ("3", "")):
        result = cli.attempt("get", "event-history", "--type", type_, "--limit", limit, "--json")
        assert (len(json.loads(result.stdout)), result.stderr) == (int(limit), notice)
    assert [each["actor"] for each in cli.json("get", "audit", "--about", f"event/{ids[0]}")] == [
        "admin"
    ]


def test_a_runs_logs_are_followed_as_its_steps_end(stack, cli, api, receiver):
    gate = receiver.hold("/")
    steps = code("first", "print('one')\nreturn {}"), http("slow", receiver.url)
    run = api.start(api.automation(*steps, for_each("each", code("inner", "print('two')"))))
    command, env = [STEPWELL, "logs", "-f", run["id"]], environment(**cli.env)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        first = process.stdout.readline()
        gate.set()
        assert (first, process.stdout.read()) == ("first: one\n", "each/0/inner: two\n")
    last = cli("logs", run["id"], "--json").splitlines()[-1]
    assert json.loads(last) == {"step": "each/0/inner", "stream": "stdout", "text": "two"}
    assert cli("get", f"run/{run['id']}", "--path", "each/0").split()[:3] == [
        "inner",
        "code",
        "FINISHED",
    ]


def test_one_refusal_does_not_stop_the_rest_of_a_selection(cli, api, receiver):
    receiver.routes["/"] = Reply(status=503, headers={"Retry-After": "3600"})
    ended = api.run(set_("a"))
    job = api.start_job(api.template(main("pass")), scheduledFor=later(3600))
    sent = cli.json("webhook", "send", json.dumps({"url": receiver.url}))
    result = cli.attempt("cancel", ended["id"], f"webhook/{sent['id']}", job["id"], "--json")
    assert [each["status"] for each in json.loads(result.stdout)] == ["CANCELLED"] * 2
    assert (result.exit_code, result.stderr) == (
        1,
        f"error: run/{ended['id']}: The run has ended already, as FINISHED.\n",
    )
    cli("delete", f"webhook/{sent['id']}")
    assert sent["id"] in cli("get", "webhooks", "--deleted", "--host", "127.0.0.1")


def test_a_run_is_approved_and_retried_with_json_answers(cli, api):
    run = api.waiting(api.start(api.automation(approval("ask", "admin"), set_("a"))))
    assert run["id"] in cli("overview")
    assert cli.json("approve", run.step("ask")["detail"]["approvalId"])["status"] == "APPROVED"
    api.finish(run)
    with pytest.raises(ApiError, match="retry from, in --from"):
        cli("retry", run["id"])
    again = cli.json("retry", run["id"], "--from", "a", "--wait")
    assert (again["retryOf"], again["status"]) == (run["id"], "FINISHED")


def test_a_message_is_marked_as_read(api):
    user = api.account(roles=["AUTOMATION_ADMIN"])
    cli = Cli(user)
    cli("notifications", "--system-messages")
    job = user.start_job(api.template(main("raise ValueError")))

    def unread():
        messages = cli.json("get", "messages", "--unread")
        return [each for each in messages if each["jobIds"] == [job["id"]]]

    [message] = until(unread)
    cli("mark-read", message["id"])
    assert unread() == []


def test_rows_are_added_updated_and_deleted(cli, api):
    columns = {"n": {"type": "integer", "unique": True}, "note": {"type": "text"}}
    api.apply({"kind": "Database", "name": (name := unique("orders")), "columns": columns})
    assert cli("rows", "add", name, '[{"n": 1}, {"n": 2}, {"n": 3}]') == "Added 3 rows.\n"
    cli("rows", "add", name, '{"n": 1, "note": "a"}', "--upsert")
    second, third = (json.dumps([{"column": "n", "op": "eq", "value": n}]) for n in (2, 3))
    cli("rows", "update", name, "--match", second, "--values", '{"note": "b"}')
    assert cli("rows", "delete", name, "--match", third) == "Deleted 1 row.\n"
    assert [row["note"] for row in cli.json("rows", "list", name, "--order-by=n")] == ["a", "b"]


def test_a_stored_files_versions_and_settings(cli, api, tmp_path):
    api.apply({"kind": "Project", "name": (name := unique("files"))})
    for text in ("one", "two"):
        (file := tmp_path / "a.txt").write_text(text)
        id_ = cli.json("upload", str(file), f"{name}/", "--retention", "3600")["id"]
    assert [each["version"] for each in cli.json("storage", "versions", id_)] == [2, 1]
    assert cli("download", id_, "--version", "1") == "one"
    changed = cli.json("storage", "set", id_, "--keep", "--metadata", '{"a": 1}')
    assert (changed["expiresAt"], changed["metadata"]) == (None, {"a": 1})
    assert (
        cli("download", f"file/{cli.json('files', 'upload', name, str(file))['fileId']}") == "two"
    )


def completed(line, env):
    """What a real bash offers at the end of the line."""
    script = f"""
        eval "$(_STEPWELL_COMPLETE=source_bash {STEPWELL})"
        COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}
        _stepwell_completion {STEPWELL}; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], env=environment(**env), capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
    return done.stdout.split()


def test_the_shell_completes_commands_kinds_and_names(cli, api, tmp_path):
    name = api.template(main("pass"))
    assert completed("stepwell ov", cli.env) == ["overview"]
    assert completed("stepwell get jo", cli.env) == ["job-templates", "jobs"]
    assert completed(f"stepwell run job-template/{name[:-1]}", cli.env) == [f"job-template/{name}"]
    assert completed("stepwell run job", {"STEPWELL_DATA_DIR": str(tmp_path)}) == []


def test_the_shell_completes_an_incident_by_its_id(cli, api):
    target = f"incident/{an_incident(api)['id']}"
    assert completed(f"stepwell resolve {target[:-1]}", cli.env) == [target]


def test_help_puts_every_command_under_a_heading_and_cuts_no_summary():
    shown = stepwell("--help").stdout
    assert (
        "Start and follow:" in shown,
        "Other:" in shown,
        "...\n" in shown.partition("\n")[2],
    ) == (True, False, False)
    assert stepwell("--version").stdout.startswith("stepwell 0.")
