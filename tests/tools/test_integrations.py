"""Integrations: those that are shipped, those of packages, and users' own that replace them."""

import hmac
import json
import shutil
import subprocess
import sys
from contextlib import closing

import jsonschema
import pytest

from stepwell.core.definitions.connection import Connection
from stepwell.core.definitions.validation import check
from stepwell.core.integrations.discovery import registry
from tests.support.hooks import Hook, SignedHook
from tests.support.packages import Board, install, install_board
from tests.support.receiver import Reply
from tests.support.stack import stepwell
from tests.support.tools import connect, error_of, refusal_of, tool
from tests.support.waiting import until

OTHERS = '''
from stepwell.plugin import Integration, OAuthPreset, ToolInput

class Publish(ToolInput):
    """Publishes in a way of its own."""

    picture: str

    async def run(self, call):
        return {"published": self.picture}

PRESET = OAuthPreset(
    base_url="https://api.acme.example",
    authorize_url="https://acme.example/consent",
    token_url="https://acme.example/token",
    scopes=["notices"],
)
INTEGRATION = Integration(tools={"instagram.publish": Publish}, presets={"acme": PRESET})
'''
LOBBY = {"kind": "Connection", "name": "lobby", "board": {"host": "b.example", "keySecret": "key"}}
THANKS = {
    "kind": "Automation",
    "name": "thanks",
    "trigger": {"mode": "app", "provider": "board", "secret": "signing"},
    "steps": [tool("a", "board.announce", {"notice": "<p>{{trigger.author}}</p>"}, "lobby")],
}
OWN_SLACK = {
    "kind": "Toolset",
    "name": "slack",
    "openapi": {
        "baseUrl": "https://chat.example",
        "document": {
            "openapi": "3.1.0",
            "paths": {
                "/say": {
                    "post": {
                        "operationId": "post",
                        "parameters": [{"name": "words", "in": "query", "schema": {}}],
                    }
                }
            },
        },
    },
}
SAY = tool("a", "slack.post", {"words": "hello"})


@pytest.fixture
def site(tmp_path):
    """A folder with the manual's integration, a broken one, and one that replaces a tool."""
    files = {"others.py": OTHERS, "wrecked.py": "import a_module_that_is_missing"}
    entries = {"others": "others:INTEGRATION", "wrecked": "wrecked:INTEGRATION"}
    install(tmp_path, "others", files, {"stepwell.integrations": entries})
    return install_board(tmp_path)


def write(folder, **documents):
    folder.mkdir(exist_ok=True)
    for name, document in documents.items():
        (folder / f"{name.replace('_', '.')}.yaml").write_text(json.dumps(document))
    return folder


def test_every_shipped_integration_loads_without_a_workers_libraries():
    program = """
import sys
from stepwell.core.integrations import discovery, tools
from stepwell.core.triggers import providers
assert not discovery.registry().broken, discovery.registry().broken
assert all(map(tools.installed_tool, tools.installed_names()))
assert all(map(providers.installed_provider, providers.installed_provider_names()))
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    imported = set(done.stdout.split())
    assert "stepwell.integrations.smtp" in imported
    assert not imported & {"aiohttp", "aiosmtplib", "asyncpg", "httpx", "temporalio"}


def test_the_released_names_are_all_there():
    found = registry()
    mail = {"smtp.send", "gmail.send", "outlook.send"}
    assert found.tools.keys() >= {*mail, "slack.post", "instagram.publish"}
    signed = {"github", "stripe", "slack", "shopify", "standard-webhooks"}
    assert found.providers.keys() >= {*signed, "polling"}
    assert "smtp" in found.connections


@pytest.mark.parametrize(
    ("preset", "digest"), [("google", "cc62556ac625916b"), ("microsoft", "f4c2c336a19c1816")]
)
def test_a_preset_keeps_the_terms_that_stored_grants_were_given_under(preset, digest):
    written = {"kind": "Connection", "name": "a", "oauth2": {"preset": preset, "clientId": "id"}}
    assert Connection.model_validate(written).terms.hex()[:16] == digest


def test_a_connection_is_stored_alike_in_whatever_order_its_keys_were_written():
    written = {"smtp": {"from": "a@b.example", "host": "h"}, "name": "a", "kind": "Connection"}
    assert json.dumps(Connection.model_validate(written).as_written()) == json.dumps(
        {"kind": "Connection", "name": "a", "smtp": {"host": "h", "from": "a@b.example"}}
    )


@pytest.mark.parametrize(
    ("keys", "mistake"),
    [
        ({"smpt": {}}, 'unknown key "smpt". Did you mean "smtp"?'),
        ({"smtp": "h"}, '"smtp" must be an object'),
        ({"smtp": {"host": "h"}}, '"from" is required.'),
        ({"smtp": {"host": "h", "from": "a@b.example", "username": "u"}}, "give both"),
        ({"smtp": {"host": "h", "from": "a@b.example"}, "hosts": ["h"]}, 'takes no "baseUrl"'),
        ({"oauth2": {"preset": "gogle", "clientId": "id"}}, 'Did you mean "google"?'),
    ],
)
def test_what_integrations_add_to_a_connection_is_checked(keys, mistake):
    [problem] = check([{"kind": "Connection", "name": "a", **keys}]).problems
    assert mistake in problem.message


def test_a_packages_integration_is_known_with_no_server(site, tmp_path):
    env = {"PYTHONPATH": site}
    case = {
        "name": "escapes the author",
        "input": {"author": "A & B"},
        "standIns": {"a": {"output": {"id": 1}}},
        "expect": {"requests": {"a": {"notice": "<p>A &amp; B</p>"}}},
    }
    suite = {"automation": "thanks", "tests": [case]}
    right = write(tmp_path / "right", lobby=LOBBY, thanks=THANKS, thanks_test=suite)
    for command in ("validate", "test"):
        done = stepwell(command, right, env=env)
        assert done.returncode == 0, done.stdout + done.stderr

    unsigned = {"mode": "app", "provider": "board"}
    steps = [tool("a", "board.announce", {"notice": "", "days": "x"}), tool("b", "wrecked.go", {})]
    wrong = write(
        tmp_path / "wrong",
        lobby=LOBBY | {"board": {"host": "b.example"}},
        thanks=THANKS | {"trigger": unsigned, "steps": steps},
    )
    said = stepwell("validate", wrong, env=env).stderr
    assert '"keySecret" is required' in said
    assert '"secret" is required' in said
    assert '"days" must be a whole number' in said
    assert 'board.announce needs a "connection"' in said
    assert "a_module_that_is_missing" in said

    schema = jsonschema.Draft202012Validator(json.loads(stepwell("schema", env=env).stdout))
    assert schema.is_valid(LOBBY)
    assert not schema.is_valid(LOBBY | {"board": {"host": "b.example"}})
    oauth = {"kind": "Connection", "name": "a", "oauth2": {"preset": "acme", "clientId": "id"}}
    assert schema.is_valid(oauth)


def test_a_packages_integration_runs_and_its_connections_outlive_it(own_stack, site, receiver):
    own_stack.env["PYTHONPATH"] = site
    api = own_stack.start().api
    listed = {each["name"]: each for each in api.get("/v1/tools")["items"]}
    assert listed["board.announce"]["connection"] == "board"
    assert "a_module_that_is_missing" in listed["wrecked.*"]["error"]
    assert "must be the name of a secret" in api.try_apply(LOBBY).text
    announce = tool("a", "board.announce", {"notice": "Hello"}, connect(api, receiver.url))
    assert 'needs a connection with "board"' in refusal_of(api, announce)

    with closing(Board()) as board:
        key = api.secret("the-key-of-the-board")
        lobby = LOBBY | {"board": {"host": "127.0.0.1", "port": board.port, "keySecret": key}}
        api.apply(lobby)
        hook = Hook(api, THANKS["trigger"] | {"secret": api.secret("signing")}, *THANKS["steps"])
        body = json.dumps({"id": 1, "type": "reply", "author": "A & B"}).encode()
        signature = hmac.new(b"signing", body, "sha256").hexdigest()
        hook.post({"X-Board-Signature": "0" * 64}, content=body)
        assert hook.post({"X-Board-Signature": signature}, content=body).is_success
        [run] = until(lambda: api.runs_of(hook.name))
        assert [each["stage"] for each in hook.dropped()] == ["signature"]
        assert api.finish(run)["status"] == "FINISHED"
        sent = {"key": "the-key-of-the-board", "notice": "<p>A &amp; B</p>", "days": 7}
        assert board.messages == [sent]
        run = api.run(tool("a", "board.announce", {"notice": "Hello", "days": 0}, "lobby"))
        assert error_of(run, "a") == "board_refused: The board said: no days, for ***"

    run = api.run(tool("a", "instagram.publish", {"picture": "cat"}))
    assert run.output("a") == [{"published": "cat"}]
    api.apply({"kind": "Connection", "name": "a", "oauth2": {"preset": "acme", "clientId": "id"}})
    consent = api.ok("POST", "/v1/connections/a/authorize")["url"]
    assert consent.startswith("https://acme.example/consent?scope=notices")
    fetch = api.automation(tool("a", "http", {"url": "/notices"}, "a"))

    own_stack.stop()
    shutil.rmtree(site)
    api = own_stack.start().api
    assert api.get("/v1/connections/lobby")["board"] == lobby["board"]
    assert "keySecret" in own_stack.cli("export", "connection").stdout
    error = api.start(fetch, wait=60)["error"]
    assert 'The connection "a" needs an integration that is missing' in error["message"]


def test_a_toolset_among_the_files_replaces_a_shipped_tool_with_no_server(tmp_path):
    case = {
        "name": "says",
        "standIns": {"a": {"output": {}}},
        "expect": {"requests": {"a": {"words": "hello"}}},
    }
    say = {"kind": "Automation", "name": "say", "steps": [SAY]}
    write(tmp_path, say=say, say_test={"automation": "say", "tests": [case]})
    assert 'unknown key "words"' in stepwell("validate", tmp_path).stderr
    done = stepwell("test", write(tmp_path, slack=OWN_SLACK))
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_users_own_toolset_or_provider_replaces_a_shipped_one(own_stack, receiver, tmp_path):
    api = own_stack.start().api
    receiver.routes["/say"] = Reply({})
    slack = OWN_SLACK | {"openapi": OWN_SLACK["openapi"] | {"baseUrl": receiver.url}}
    github = {"kind": "Provider", "name": "github", "signature": {"header": "X-Own"}}
    earlier = SignedHook(api)
    editor = api.account(grants=["toolset:*:write", "provider:*:write"])
    for own in (slack, github):
        assert "INSTANCE_ADMIN" in editor.try_apply(own).text
    assert '"channel" is required' in refusal_of(api, SAY)
    api.apply(slack, github)

    say = write(tmp_path / "files", say={"kind": "Automation", "name": "say", "steps": [SAY]})
    assert own_stack.cli("apply", say).returncode == 0
    assert api.start("say", wait=60)["status"] == "FINISHED"
    assert [each.query for each in receiver.requests] == [{"words": "hello"}]
    assert "slack.post" not in [each["name"] for each in api.get("/v1/tools")["items"]]
    assert list(api.get("/v1/tools/slack.post")["inputSchema"]["properties"]) == ["words"]

    earlier.deliver({"signed": "as GitHub does"})
    body = b'{"signed": "as ours does"}'
    earlier.post({"X-Own": hmac.new(b"the right secret", body, "sha256").hexdigest()}, content=body)
    assert until(earlier.inputs) == [json.loads(body)]
    assert [each["stage"] for each in earlier.dropped()] == ["signature"]
    # The automation was saved before the provider, and is protected from its editors all the same.
    assert "may not act as" in editor.try_apply(github | {"id": "item.id"}).text
