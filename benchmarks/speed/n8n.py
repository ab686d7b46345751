"""The workloads on n8n."""

import itertools
import os
import platform
import subprocess
import sys
from contextlib import contextmanager
from uuid import uuid4

import httpx

from benchmarks.speed.data import MANY_ORDERS, ORDER, ORDERS
from benchmarks.speed.load import Entry
from benchmarks.speed.processes import free_port, new_database, posting, running
from stepwell.local.installing import NODE

VERSION = "2.41.1"
_NODE = f"node-linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}"
_SPLIT = "splitOut", 1, {"fieldToSplitOut": "body.items"}
_CALLS_NOBODY = {
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
    "N8N_TEMPLATES_ENABLED": "false",
    "N8N_DYNAMIC_BANNERS_ENABLED": "false",
    "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",
    "N8N_COMMUNITY_PACKAGES_ENABLED": "false",
    "N8N_DISABLED_MODULES": "mcp-registry",
}


def _installed(folder, package, version):
    if not (folder / "node_modules/.package-lock.json").exists():  # npm writes it last.
        print(f"Installing {package} {version} in {folder} …", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        npm = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--legacy-peer-deps"]
        quietly = ["--no-audit", "--no-fund", "--loglevel", "error"]
        path = os.pathsep.join([str(NODE.require().parent), *os.get_exec_path()])
        command, env = [*npm, *quietly, f"{package}@{version}"], {**os.environ, "PATH": path}
        subprocess.run(command, env=env, stdout=sys.stderr, check=True)
    return folder / "node_modules" / package / "bin"


@contextmanager
def serving(stack, peers, is_tuned):
    """Gives a client that is signed in as the owner."""
    programs = _installed(peers / "node", _NODE, 24)
    command = [programs / "node", _installed(peers / "n8n", "n8n", VERSION) / "n8n", "start"]
    database, port = new_database(stack), free_port()
    env = {
        **_CALLS_NOBODY,
        **({"N8N_EXPRESSION_ENGINE": "legacy"} if is_tuned else {}),
        "PATH": f"{programs}:{os.defpath}",
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_PORT": port,
        "N8N_RUNNERS_BROKER_PORT": free_port(),
        "N8N_SECURE_COOKIE": "false",
        "DB_TYPE": "postgresdb",
        "DB_POSTGRESDB_HOST": database.host,
        "DB_POSTGRESDB_PORT": database.port,
        "DB_POSTGRESDB_USER": database.username,
        "DB_POSTGRESDB_PASSWORD": database.password,
        "DB_POSTGRESDB_DATABASE": database.path[1:],
    }
    url = f"http://127.0.0.1:{port}"
    with (
        running(stack, command, f"{url}/healthz/readiness", **env),
        httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):
        owner = {"email": "owner@example.com", "firstName": "Bench", "lastName": "Owner"}
        password = f"A1{uuid4().hex}"
        client.post("/rest/owner/setup", json=owner | {"password": password}).raise_for_status()
        yield client


def _activate(client, *nodes):
    """A chain behind a webhook that answers when the last node has run. Gives its URL."""
    path = uuid4().hex
    hook = {"httpMethod": "POST", "path": path, "responseMode": "lastNode"}
    chain = [
        {
            "name": f"n{number}",
            "type": f"n8n-nodes-base.{type_}",
            "typeVersion": version,
            "position": [200 * number, 0],
            "parameters": parameters,
        }
        for number, (type_, version, parameters) in enumerate([("webhook", 2, hook), *nodes])
    ]
    chain[0]["webhookId"] = path
    connections = {
        first["name"]: {"main": [[{"node": second["name"], "type": "main", "index": 0}]]}
        for first, second in itertools.pairwise(chain)
    }
    workflow = {"name": path, "nodes": chain, "connections": connections}
    workflow["settings"] = {"executionOrder": "v1"}
    saved = client.post("/rest/workflows", json=workflow).raise_for_status().json()["data"]
    client.post(
        f"/rest/workflows/{saved['id']}/activate", json={"versionId": saved["versionId"]}
    ).raise_for_status()
    return f"{client.base_url}/webhook/{path}"


def _set(number, source):
    values = {
        "id": f"={{{{ {source}.id }}}}",
        "total": f"={{{{ {source}.total }}}}",
        "stage": number,
    }
    fields = [{"id": k, "name": k, "value": v, "type": "number"} for k, v in values.items()]
    return "set", 3.4, {"assignments": {"assignments": fields}}


def _above(type_, least):
    rule = {"id": "a", "leftValue": "={{ $json.total }}", "rightValue": least}
    rule["operator"] = {"type": "number", "operation": "gt"}
    options = {"typeValidation": "strict", "version": 2}
    return (
        type_,
        2.2,
        {"conditions": {"options": options, "combinator": "and", "conditions": [rule]}},
    )


def _post(url):
    body = {"sendBody": True, "specifyBody": "json", "jsonBody": "={{ $json }}"}
    return "httpRequest", 4.2, {"method": "POST", "url": url, **body}


def pipeline(name, client, receiver):
    url = _activate(
        client,
        _set(1, "$json.body"),
        *(_set(number, "$json") for number in range(2, 7)),
        _above("filter", 0),
        _above("if", 100),
        ("code", 2, {"jsCode": "return [{json: {gross: $input.first().json.total * 1.2}}];"}),
        _post(receiver.url),
    )
    return Entry(name, posting(url, ORDER), 1)


def batch(name, client, receiver):
    url = _activate(client, _SPLIT, _above("filter", 100), _post(receiver.url))
    return Entry(name, posting(url, {"items": ORDERS}), len(ORDERS) // 2)


def set_each(name, client, _receiver):
    url, first = _activate(client, _SPLIT, _set(1, "$json")), {"id": 0, "total": 5, "stage": 1}
    return Entry(name, posting(url, {"items": MANY_ORDERS}, first), 0)


def filter_many(name, client, _receiver):
    url = _activate(client, _SPLIT, _above("filter", 100))
    return Entry(name, posting(url, {"items": MANY_ORDERS}, MANY_ORDERS[1]), 0)
