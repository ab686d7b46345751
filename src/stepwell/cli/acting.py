"""One operator action on a selection of jobs."""

from collections.abc import Sequence

import typer

from stepwell.cli import output
from stepwell.client.http import Client
from stepwell.core import limits


def act_on_jobs(client: Client, action: str, targets: Sequence[str]) -> None:
    """Prints what came of each, and exits 1 if any refused."""
    ids, is_refused = [target.removeprefix("job/") for target in targets], False
    for start in range(0, len(ids), limits.SELECTION):
        body = {"action": action, "ids": ids[start : start + limits.SELECTION]}
        for result in client.request("POST", "/v1/jobs/bulk", body)["items"]:
            if job := result["job"]:
                is_stopping = job["stopRequested"] and not job["finishedAt"]
                output.show_status(
                    "job",
                    job,
                    "and stopping" if is_stopping else "",
                    "and deleted" if job["deletedAt"] else "",
                )
            else:
                output.say(f"job/{result['id']}", output.plain(result["error"]["message"], "red"))
                is_refused = True
    if is_refused:
        raise typer.Exit(1)
