"""Watching a run or a job until it ends."""

from collections.abc import Callable, Iterator
from uuid import uuid4

from stepwell.cli import output
from stepwell.client.http import Client
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status

EXECUTION_OF = {"automation": "run", "agent": "run", "job-template": "job"}

_POLL_SECONDS = 0.5


def start(
    client: Client, kind: str, path: str, body: Json, idempotency_key: str | None = None
) -> Json:
    """Start a run or a job, always with a key, so that it can be resent if the answer is lost."""
    key = idempotency_key or str(uuid4())
    return client.request("POST", f"{path}/{EXECUTION_OF[kind]}s", body, idempotency_key=key)


def wait(
    client: Client, kind: str, record: Json, progress: Callable[[Json], None] | None = None
) -> Json:
    while True:
        if progress:
            progress(record)
        if Status(record["status"]).is_terminal:
            return record
        record = client.get(f"/v1/{kind}s/{record['id']}", wait=_POLL_SECONDS if progress else 25)


def follow(client: Client, kind: str, record: Json) -> Json:
    """Print steps or log lines as they come, and then the ending."""
    record = wait(client, kind, record, progress_of(client, kind))
    output.show_ending(kind, record)
    return record


def progress_of(client: Client, kind: str, *, with_running: bool = False) -> Callable[[Json], None]:
    """Return a function that prints what is new in a record since it was last called."""
    shown_steps: set[tuple[str, str]] = set()
    unshown = (Status.PENDING,) if with_running else (Status.PENDING, Status.PROCESSING)

    def steps(run: Json) -> None:
        width = max(len(step["id"]) for step in run["steps"])
        for step in run["steps"]:
            if step["status"] not in unshown and (step["id"], step["status"]) not in shown_steps:
                shown_steps.add((step["id"], step["status"]))
                output.show_step(step, width)

    return steps if kind == "run" else logs_of(client, kind)


def logs_of(
    client: Client, kind: str, show: Callable[[Json], None] | None = None
) -> Callable[[Json], None]:
    """Return a function that shows what a job or a run has printed since it was last called."""
    show, shown_steps, last_line = show or _show_line, set(), 0

    def of_steps(run: Json) -> None:
        for step in run["steps"]:
            if Status(step["status"]).is_terminal and step["id"] not in shown_steps:
                shown_steps.add(step["id"])
                for line in _lines_of(client, run["id"], step, step["id"]):
                    show(line)

    def of_job(job: Json) -> None:
        nonlocal last_line
        for line in client.each(f"/v1/jobs/{job['id']}/logs", cursor=last_line):
            last_line = line["number"]
            show(line)

    return of_steps if kind == "run" else of_job


def _show_line(line: Json) -> None:
    prefix = f"{line['step']}: " if "step" in line else ""
    output.show_log_line({**line, "text": prefix + line["text"]})


def _lines_of(client: Client, run_id: str, step: Json, address: str) -> Iterator[Json]:
    """Yield what a step printed, and what the steps inside it did at any depth."""
    omitted = step.get("omitted", {}).get("detail")
    detail = (
        client.whole(omitted["url"]) if omitted and _may_print(step["type"]) else step["detail"]
    )
    for stream in ("stdout", "stderr"):
        for line in detail.get(stream, "").splitlines():
            yield {"step": address, "stream": stream, "text": line}
    for result in detail.get("results", ()):
        path = f"{address}/{result['index']}"
        inside = client.get(f"/v1/runs/{run_id}/steps", path=path)["items"]
        if not any(_may_print(each["type"]) for each in inside):
            break
        for each in inside:
            yield from _lines_of(client, run_id, each, f"{path}/{each['id']}")


def _may_print(step_type: str) -> bool:
    from stepwell.core.steps import STEP_TYPES
    from stepwell.core.steps.container import ContainerStep

    model = STEP_TYPES.get(step_type)
    return model is None or model.runs_code or issubclass(model, ContainerStep)
