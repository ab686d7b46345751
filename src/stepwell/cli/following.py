"""Watching a run or a job until it ends."""

from collections.abc import Callable

from stepwell.cli import output
from stepwell.client.http import Client
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status

EXECUTION_OF = {"automation": "run", "agent": "run", "job-template": "job"}

_POLL_SECONDS = 0.5


def start(
    client: Client, kind: str, path: str, body: Json, idempotency_key: str | None = None
) -> Json:
    return client.request(
        "POST", f"{path}/{EXECUTION_OF[kind]}s", body, idempotency_key=idempotency_key
    )


def wait(
    client: Client, kind: str, record: Json, progress: Callable[[Json], None] | None = None
) -> Json:
    while True:
        if progress:
            progress(record)
        if Status(record["status"]).is_terminal:
            return record
        record = client.get(f"/v1/{kind}s/{record['id']}", wait=_POLL_SECONDS if progress else 60)


def follow(client: Client, kind: str, record: Json) -> Json:
    """Print steps or log lines as they come, and then the ending."""
    record = wait(client, kind, record, progress_of(client, kind))
    output.show_ending(kind, record)
    return record


def progress_of(client: Client, kind: str) -> Callable[[Json], None]:
    """A function that prints what is new in a record since it was last called."""
    shown_steps: set[tuple[str, str]] = set()
    last_line = 0

    def steps(run: Json) -> None:
        width = max(len(step["id"]) for step in run["steps"])
        for step in run["steps"]:
            is_news = Status(step["status"]).is_terminal or step["status"] == Status.WAITING
            if is_news and (step["id"], step["status"]) not in shown_steps:
                shown_steps.add((step["id"], step["status"]))
                output.show_step(step, width)

    def logs(job: Json) -> None:
        nonlocal last_line
        for line in client.each(f"/v1/jobs/{job['id']}/logs", cursor=last_line):
            last_line = line["number"]
            output.show_log_line(line)

    return steps if kind == "run" else logs


def show_step_logs(client: Client, run_path: str, steps: list[Json], prefix: str = "") -> None:
    """What code steps printed, at any depth."""
    for step in steps:
        address = f"{prefix}{step['id']}"
        for stream in ("stdout", "stderr"):
            for line in step["detail"].get(stream, "").splitlines():
                output.show_log_line({"stream": stream, "text": f"{address}: {line}"})
        for result in step["detail"].get("results", ()):
            path = f"{address}/{result['index']}"
            inside = client.get(f"{run_path}/steps", path=path)["items"]
            if not any(each["type"] in ("code", "for_each", "loop") for each in inside):
                break
            show_step_logs(client, run_path, inside, f"{path}/")
