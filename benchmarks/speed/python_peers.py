"""DBOS, Prefect, and workflows that do nothing but use Temporal."""

import asyncio
import hashlib
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.load import Entry
from benchmarks.speed.processes import free_port, new_database, running

PACKAGES = ("dbos==3.9.0", "prefect==3.9.9", "aiohttp")


def _python(peers):
    """Of an environment that holds the peers, on the very interpreter that runs Stepwell."""
    recipe = repr((Path(sys.executable).resolve(), sys.version, PACKAGES))
    folder = peers / f"py-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    python, is_whole = folder / "bin/python", folder / "installed"
    if not is_whole.exists():
        print(f"Installing {', '.join(PACKAGES)} in {folder} …", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        is_whole.touch()
    return python


@contextmanager
def _program(stack, python, module, *arguments):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [python, "-m", f"benchmarks.speed.programs.{module}", port, *arguments]
    with running(stack, command, url):
        yield url


def dbos(stack, peers, receiver):
    return _program(stack, _python(peers), "on_dbos", receiver.url, new_database(stack))


def bare_temporal(stack, receiver):
    address = stack.client["temporalAddress"]
    return _program(stack, sys.executable, "on_temporal", receiver.url, address)


@contextmanager
def prefect(stack, peers):
    python, port = _python(peers), free_port()
    url = f"http://127.0.0.1:{port}/api"
    env = {
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": new_database(stack).copy_with(
            scheme="postgresql+asyncpg"
        ),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",  # At the stock 10 s, it would mostly be waiting.
    }
    server = [python, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", port]
    deployment = f"{url}/deployments/name/nothing/bench"
    runner = [python, "-m", "benchmarks.speed.programs.on_prefect"]

    async def call(session):
        async with session.get(deployment) as response:
            id_ = (await response.json())["id"]
        async with session.post(f"{url}/deployments/{id_}/create_flow_run", json={}) as response:
            run = await response.json()
        while run["state_type"] != "COMPLETED":
            assert run["state_type"] in ("SCHEDULED", "PENDING", "RUNNING"), run["state"]
            await asyncio.sleep(0.5)
            async with session.get(f"{url}/flow_runs/{run['id']}") as response:
                run = await response.json()

    with (
        running(stack, [*server, "--no-ui"], f"{url}/health", **env),
        running(stack, runner, deployment, **env),
    ):
        yield Entry("Prefect", call, 0)
