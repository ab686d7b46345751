import json
import stat

from stepwell.core.documents.yaml_writer import write
from tests.support.api import unique
from tests.support.stack import stepwell
from tests.support.steps import code, http, main, set_


def test_dev_writes_a_private_client_file_and_serves_temporals_web_ui(stack, api):
    assert stat.S_IMODE((stack.folder / "client.json").stat().st_mode) == 0o600
    assert api.get("/v1/me")["roles"] == ["INSTANCE_ADMIN"]
    settings = api.http.get(f"{stack.client['temporalUi']}/api/v1/settings").json()
    assert settings["DisableNewsFetch"] is True
    assert "already running" in stepwell("dev", "--data-dir", stack.folder).stderr


def test_what_is_exported_applies_as_unchanged(stack, api, tmp_path):
    values = {
        "date": "2027-01-01",
        "zip": "01234",
        "no": "no",
        "text": "Issue #{{trigger.n}}",
        "lines": "a\n\tb\0\n",
    }
    name = api.automation(set_("a", values), code("b", "return 1"))
    task = api.template(main("pass"), timeout=1.5)
    file = tmp_path / "export.yaml"
    file.write_text(
        stack.cli("export", f"automation/{name}", f"component/{task}", f"JobTemplate/{task}").stdout
    )
    assert stack.cli("apply", file).stdout.splitlines() == [
        f"automation/{name} unchanged",
        f"component/{task} unchanged",
        f"job-template/{task} unchanged",
    ]


def test_apply_shows_the_difference_and_a_servers_refusal_by_line(stack, tmp_path):
    name, file = unique("thing"), tmp_path / "a.yaml"
    file.write_text(write([{"kind": "ServiceAccount", "name": name}]))
    assert f"  +name: {name}\n" in stack.cli("apply", file, "--dry-run").stdout
    [change] = json.loads(stack.cli("apply", file, "--dry-run", "--json").stdout)["changes"]
    assert (change["name"], change["action"]) == (name, "created")
    file.write_text(write([{"kind": "JobTemplate", "name": name, "component": "zzz"}]))
    result = stack.cli("apply", file)
    assert (result.returncode, result.stderr.splitlines()[0]) == (
        1,
        f'{file}:3: There is no component "zzz".',
    )


def test_run_with_wait_shows_steps_and_exits_0_only_on_finished(stack, api, tmp_path):
    name = api.automation(code("half", "print('[red]\\x1b[2J')\nreturn {'n': 8 // api.input('n')}"))
    (tmp_path / "in.json").write_bytes(b'\xef\xbb\xbf{"n": 2}\r\n')
    good = stack.cli(
        "run", f"automation/{name}", "--input", f"@{tmp_path}/in.json", "--wait", "--json"
    )
    run = json.loads(good.stdout)
    assert (good.returncode, run["steps"][0]["output"]) == (0, [{"n": 4}])
    assert stack.cli("logs", run["id"]).stdout == "half: [red]\\u001b[2J\n"
    assert run["id"] in stack.cli("get", "runs", "--automation", name).stdout
    bad = stack.cli("run", f"automation/{name}", "--input", '{"n": 0}', "--wait")
    assert (bad.returncode, "ZeroDivisionError" in bad.stdout) == (1, True)


def test_a_job_is_started_read_and_its_logs_shown(stack, api):
    started = stack.cli("run", f"job-template/{api.template(main('print(1); return 2'))}")
    target = started.stdout.split()[0]
    assert stack.cli("logs", target, "--follow").stdout == "1\n"
    assert json.loads(stack.cli("get", target, "--json").stdout)["result"] == 2


def test_cancel_delete_and_restore(stack, api, receiver):
    receiver.hold("/")
    name = api.automation(http("slow", receiver.url))
    assert "CANCELLED" in stack.cli("cancel", f"run/{api.start(name)['id']}").stdout
    stack.cli("delete", f"automation/{name}")
    assert stack.cli("get", "automation", name).stderr.startswith(
        f'error: There is no automation "{name}".'
    )
    stack.cli("restore", f"automation/{name}")
    assert f"name: {name}" in stack.cli("get", f"automation/{name}").stdout


def test_a_secret_is_set_from_standard_input(stack, api, receiver):
    name = unique("token")
    stack.cli("secret", "set", name, input="abc\r\n")
    api.run(http("use", f"{receiver.url}/{{{{secrets.{name}}}}}"))
    assert list(receiver.counts()) == ["/abc"]


def test_a_key_is_created_used_and_revoked(stack, api):
    account = api.account(roles=["AUTOMATION_READ"])
    key = stack.cli("key", "create", account.name, "--days", "1").stdout.strip()
    env = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": key}
    assert stepwell("export", env=env).returncode == 0
    stack.cli(
        "key",
        "revoke",
        account.name,
        stack.cli("key", "list", account.name).stdout.splitlines()[1].split()[0],
    )
    assert stepwell("get", "runs", env=env).stderr == "error: The API key was revoked.\n"


def test_without_a_server_or_settings_commands_say_what_to_do(tmp_path):
    assert (
        "stepwell dev" in stepwell("get", "runs", env={"STEPWELL_DATA_DIR": str(tmp_path)}).stderr
    )
    assert "STEPWELL_DATABASE_URL: it is not set" in stepwell("worker").stderr
