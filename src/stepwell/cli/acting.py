"""Applying one operator action, such as cancel or delete, to several records."""

import sys
from collections.abc import Iterator, Sequence

import typer

from stepwell.cli import output
from stepwell.cli.targets import Target
from stepwell.cli.whole_records import show_whole
from stepwell.client.errors import ApiError, Conflict, Forbidden, NotFound
from stepwell.client.http import Client
from stepwell.core import limits
from stepwell.core.jsonvalue import Json

_DONE = {"delete": "deleted", "restore": "restored", "read": "read", "resolve": "resolved"}


def act(client: Client, action: str, targets: Sequence[Target], as_json: bool = False) -> None:
    """Act on each target and print what came of it. Exit with 1 if any action was refused."""
    records, is_refused = [], False
    jobs = [each for each in targets if each.kind == "job"]
    others = [each for each in targets if each.kind != "job"]
    for outcomes in (_one_by_one(client, action, others), _in_bulk(client, action, jobs)):
        for target, record, refusal in outcomes:
            if refusal:
                is_refused = True
                label = f"{target}: " if len(targets) > 1 else ""
                print(output.plain(f"error: {label}{refusal}"), file=sys.stderr)
            elif as_json:
                records.append(record)
            else:
                _show(action, target, record)
    if as_json:
        show_all(client, records, len(targets))
    if is_refused:
        raise typer.Exit(1)


def show_all(client: Client, records: list[Json], asked_for: int) -> None:
    """Print records as JSON: as a list, unless there was only one target."""
    if asked_for > 1:
        show_whole(client, records)
    elif records:
        show_whole(client, records[0])


Outcomes = Iterator[tuple[Target, Json, ApiError | str | None]]


def _one_by_one(client: Client, action: str, targets: Sequence[Target]) -> Outcomes:
    for target in targets:
        method, suffix = ("DELETE", "") if action == "delete" else ("POST", f"/{action}")
        try:
            yield target, client.request(method, target.path + suffix), None
        except (Conflict, Forbidden, NotFound) as error:
            yield target, None, error


def _in_bulk(client: Client, action: str, jobs: Sequence[Target]) -> Outcomes:
    for start in range(0, len(jobs), limits.SELECTION):
        selection = jobs[start : start + limits.SELECTION]
        body = {"action": action, "ids": [each.name for each in selection]}
        results = client.request("POST", "/v1/jobs/bulk", body)["items"]
        for target, result in zip(selection, results, strict=True):
            yield target, result["job"], result["error"] and result["error"]["message"]


def _show(action: str, target: Target, record: Json) -> None:
    if target.kind == "job":
        is_stopping = record["stopRequested"] and not record["finishedAt"]
        more = ["and stopping"] * is_stopping + ["and deleted"] * bool(record["deletedAt"])
        output.show_status("job", record, *more)
    elif action in _DONE:
        output.say(f"{target} {_DONE[action]}")
    else:
        output.show_status(target.kind, record)
