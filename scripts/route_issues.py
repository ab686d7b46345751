"""Routes GitHub's sample payloads through examples/issue-routing.yaml and a real model.

It starts the model and a stack of its own, and leaves neither behind. It fails if a run does,
or if the ledger and the runs disagree. A poor choice by the model is shown, and is no failure.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from uv import find_uv_bin

from stepwell.cli import following
from stepwell.cli.applying import checked_files
from stepwell.client.http import Client

ROOT = Path(__file__).parents[1]


@contextmanager
def small_model() -> Iterator[str]:
    """Its packages go in an environment of their own."""
    command = [find_uv_bin(), "run", "--quiet", "--script", ROOT / "scripts/small_model.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        if not (address := server.stdout.readline().decode().strip()):
            sys.exit("The model did not start. The cause is above.")
        yield address


@contextmanager
def stack(folder: Path, model: str) -> Iterator[Client]:
    command = [sys.executable, "-m", "stepwell", "dev", "--data-dir", folder, "--port", "0"]
    env = {key: each for key, each in os.environ.items() if not key.startswith("STEPWELL_")}
    env |= {"STEPWELL_EGRESS_ALLOW": urlsplit(model).netloc, "STEPWELL_LOG_LEVEL": "warning"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while not (folder / "client.json").exists():
                if process.poll() is not None:
                    sys.exit("The stack did not start. The cause is above.")
                time.sleep(0.1)
            written = json.loads((folder / "client.json").read_bytes())
            yield Client(written["url"], written["apiKey"])
        finally:
            process.terminate()


def route(client: Client, files: list[Path]) -> None:
    choices, credits, began = Counter(), 0, time.monotonic()
    for file in files:
        payload = json.loads(file.read_bytes())
        run = following.start(
            client, "automation", "/v1/automations/issue-routing", {"input": payload}
        )
        run = following.wait(client, "run", run)
        if run["status"] != "FINISHED":
            sys.exit(f"{file.name} ended as {run['status']}: {run['error']}")
        choices[run["steps"][0]["branch"], payload["issue"]["title"]] += 1
        credits += run["credits"]
    seconds = time.monotonic() - began
    for (branch, title), number in choices.most_common():
        print(f"{number:3}  {branch:14} {title}")
    [usage] = client.each("/v1/usage", by="agent")
    print(
        f"{len(files)} runs in {seconds:.0f} s: {usage['requests']} requests, "
        f"{usage['inputTokens']} tokens in and {usage['outputTokens']} out, {credits} credits."
    )
    if usage["credits"] != credits:
        sys.exit(f"But the ledger has {usage['credits']} credits.")


def main() -> None:
    folder = os.environ.get("GITHUB_ISSUE_PAYLOADS")
    if not (files := sorted(Path(folder).glob("*.payload.json")) if folder else []):
        sys.exit("Set GITHUB_ISSUE_PAYLOADS to a folder of payloads: see docs/development.md.")
    agent, automation = checked_files([ROOT / "examples/issue-routing.yaml"]).documents
    with (
        small_model() as model,
        tempfile.TemporaryDirectory() as scratch,
        stack(Path(scratch) / "data", model) as client,
    ):
        definitions = [{**agent, "baseUrl": model}, automation]
        client.request("POST", "/v1/apply", {"definitions": definitions})
        route(client, files)


if __name__ == "__main__":
    main()
