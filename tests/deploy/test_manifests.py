"""The files in deploy/ against the command and the settings that they are to start."""

import re
import shutil
import subprocess
from ipaddress import ip_network

import pytest
import typer
from ruamel.yaml import YAML

from stepwell.adapters.egress.policy import EgressPolicy
from stepwell.adapters.keyring import Keyring
from stepwell.adapters.settings import Settings
from stepwell.cli.main import app
from tests.support.stack import ROOT

DEPLOY = ROOT / "deploy"
COMMANDS = typer.main.get_command(app).commands


def documents(path):
    return list(YAML(typ="safe").load_all(path))


SERVICES = documents(DEPLOY / "compose/compose.yaml")[0]["services"]
OURS = {name: each for name, each in SERVICES.items() if each["image"] == "stepwell"}
[KUSTOMIZATION] = documents(DEPLOY / "kubernetes/kustomization.yaml")
PODS = {
    each["metadata"]["name"]: each["spec"]["template"]["spec"]
    for file in KUSTOMIZATION["resources"]
    for each in documents(DEPLOY / "kubernetes" / file)
    if each["kind"] == "Deployment"
}


def options_of(words):
    return COMMANDS[words[0]].make_context(words[0], words[1:]).params


def test_every_command_exists_and_listens_where_it_is_probed():
    for service in OURS.values():
        options = options_of(service["command"])
        if "healthcheck" in service:
            assert f":{options['port']}/readyz" in service["healthcheck"]["test"][-1]
        for published in service.get("ports", ()):
            assert int(published.rpartition(":")[2]) in options.values()
    for pod in PODS.values():
        [container] = pod["containers"]
        options = options_of(container["args"])
        assert {each["name"]: each["containerPort"] for each in container["ports"]} == {
            name: options[key]
            for name, key in {"http": "port", "grpc": "grpc_port"}.items()
            if key in options
        }
    assert [options_of(each["args"]) for each in PODS["api"]["initContainers"]] == [{}]


@pytest.mark.parametrize(
    "commands",
    [
        [each["command"] for each in OURS.values()],
        [each["containers"][0]["args"] for each in PODS.values()],
    ],
    ids=["compose", "kubernetes"],
)
def test_every_sort_of_work_has_a_worker(commands):
    [only] = [each for each in COMMANDS["worker"].params if each.name == "only"]
    taken = [work for each in commands if each[0] == "worker" for work in options_of(each)["only"]]
    assert sorted(taken) == sorted(only.metavar.split("|"))


def test_every_setting_that_they_name_exists():
    known = {f"STEPWELL_{name.upper()}" for name in Settings.model_fields}
    known |= {each.envvar for each in COMMANDS["api"].params}
    not_the_servers = {"STEPWELL_PASSWORD", "STEPWELL_URL", "STEPWELL_API_KEY"}
    files = [DEPLOY / "Dockerfile", DEPLOY / "compose/compose.yaml", ROOT / "docs/deployment.md"]
    text = "".join(file.read_text() for file in [*files, *(DEPLOY / "kubernetes").iterdir()])
    assert set(re.findall(r"STEPWELL_[A-Z_]+", text)) - known == not_the_servers


def test_a_process_is_given_longer_to_stop_than_it_drains():
    graces = [pod["terminationGracePeriodSeconds"] for pod in PODS.values()]
    graces += [int(each["stop_grace_period"][:-1]) for each in OURS.values() if "restart" in each]
    assert min(graces) >= Settings.model_fields["drain_seconds"].default + 10


def test_compose_has_no_default_password_and_publishes_only_on_loopback():
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        for name, value in service["environment"].items():
            if re.search("PASSWORD|PWD|SECRET|KEYS|DATABASE_URL", name):
                assert re.search(r"\$\{\w+:\?", value), name
    for name in ("postgres", "temporal", "objects"):
        assert (SERVICES[name]["networks"], SERVICES[name].get("ports")) == (["private"], None)


def test_make_env_gives_compose_valid_settings_and_never_replaces_them(tmp_path):
    script = shutil.copy(DEPLOY / "compose/make-env", tmp_path)
    subprocess.run([script], check=True, capture_output=True)
    text = (tmp_path / ".env").read_text()
    assert subprocess.run([script], check=False, capture_output=True).returncode == 1
    assert ((tmp_path / ".env").read_text(), (tmp_path / ".env").stat().st_mode) == (text, 0o100600)

    made = dict(line.split("=", 1) for line in text.splitlines())
    needed = re.findall(r"\$\{(\w+):\?", (DEPLOY / "compose/compose.yaml").read_text())
    assert (set(made), len(set(made.values()))) == (set(needed), len(made))
    settings = Settings.load(**{
        name.removeprefix("STEPWELL_").lower():
            re.sub(r"\$\{(\w+):[^}]*}", lambda match: made.get(match[1], ""), value)
        for name, value in OURS["runs"]["environment"].items() if name.startswith("STEPWELL_")
    })  # fmt: skip
    Keyring(settings.encryption_keys.get_secret_value())
    private = ip_network(made["PRIVATE_SUBNET"])
    policy = EgressPolicy("172.16.0.0/12", settings.egress_deny)
    assert policy.permits("erp", 80, private[-1] + 1)
    assert not policy.permits("temporal-ui", 8080, private[5])


def test_only_workers_that_run_code_are_loosened_and_none_has_a_capability():
    contexts = {name: pod["containers"][0]["securityContext"] for name, pod in PODS.items()}
    assert {name for name, each in contexts.items() if "procMount" in each} == {"runs", "jobs"}
    assert {name for name, pod in PODS.items() if pod.get("hostUsers") is False} == {"runs", "jobs"}
    assert {name for name, each in OURS.items() if each["security_opt"][1:]} == {"runs", "jobs"}
    assert all(each["capabilities"] == {"drop": ["ALL"]} for each in contexts.values())
    assert all(each["cap_drop"] == ["ALL"] and "cap_add" not in each for each in OURS.values())
    user = re.search(r"^USER (\d+)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[1]
    assert {pod["securityContext"]["runAsUser"] for pod in PODS.values()} == {int(user)} - {0}


def test_the_public_url_loses_its_last_slash_so_that_links_have_only_one():
    settings = Settings.load(database_url="-", encryption_keys="-", public_url="https://a.test/b/")
    assert settings.public_url == "https://a.test/b"
