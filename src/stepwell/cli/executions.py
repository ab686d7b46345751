"""Commands that start and stop runs and jobs."""

from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print the record as JSON.")]
Wait = Annotated[bool, typer.Option("--wait", help="Show progress, and exit 0 only on FINISHED.")]
Execution = Annotated[str, typer.Argument(help="run/ID or job/ID.")]


@app.command()
def run(
    target: Annotated[
        str, typer.Argument(help="automation/NAME, agent/NAME or job-template/NAME.")
    ],
    input_: Annotated[str | None, typer.Option("--input", help="JSON, or @FILE.")] = None,
    wait: Wait = False,
    as_json: AsJson = False,
    idempotency_key: Annotated[
        str | None, typer.Option(help="Starts with one key make one execution.")
    ] = None,
    version: Annotated[
        str | None, typer.Option(help="For a run: a saved version, an alias, or draft.")
    ] = None,
    at: Annotated[str | None, typer.Option(help="For a job: when it is due, as RFC 3339.")] = None,
    start_by: Annotated[
        str | None, typer.Option(help="For a job: when it expires if it has not started.")
    ] = None,
) -> None:
    """Start a run or a job."""
    from stepwell.cli import following, output
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = Target.parse(target, list(following.EXECUTION_OF), needs_name=True)
    given = {
        "input": None if input_ is None else read_input(input_),
        "version": int(version) if version and version.isdecimal() else version,
        "scheduledFor": at,
        "startBy": start_by,
    }
    body = {key: value for key, value in given.items() if value is not None}
    client, kind = Client.from_environment(), following.EXECUTION_OF[parsed.kind]
    record = following.start(client, parsed.kind, parsed.path, body, idempotency_key)
    if wait:
        record = (following.wait if as_json else following.follow)(client, kind, record)
    if as_json:
        output.show_json(record)
    elif not wait:
        output.show_status(kind, record)
    if wait and record["status"] != "FINISHED":
        raise typer.Exit(1)


def read_input(given: str) -> Any:
    from stepwell.cli.files import UnreadableFile, read_text
    from stepwell.core import limits
    from stepwell.core.jsonvalue import decode

    try:
        return decode(
            read_text(Path(given[1:]), limits.REQUEST_BYTES) if given.startswith("@") else given
        )
    except UnreadableFile as error:
        raise typer.BadParameter(f"{given[1:]}: {error}", param_hint="--input") from None
    except ValueError as error:
        raise typer.BadParameter(f"it is not valid JSON: {error}.", param_hint="--input") from None


@app.command()
def cancel(targets: Annotated[list[str], typer.Argument(help="run/ID or job/ID.")]) -> None:
    """Cancel runs or jobs."""
    from stepwell.cli import output
    from stepwell.cli.acting import act_on_jobs
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = [execution_target(client, target) for target in targets]
    for each in parsed:
        if each.kind == "run":
            output.show_status("run", client.request("POST", f"{each.path}/cancel"))
    act_on_jobs(client, "cancel", [each.name for each in parsed if each.kind == "job"])


@app.command()
def logs(
    target: Execution,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until a job ends.")] = False,
) -> None:
    """Print what a job, or the code steps of a run, printed."""
    from stepwell.cli import following
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = execution_target(client, target)
    record = client.get(parsed.path)
    if parsed.kind == "run":
        run = following.wait(client, "run", record) if follow else record
        following.show_step_logs(client, parsed.path, run["steps"])
    elif follow:
        following.wait(client, "job", record, following.progress_of(client, "job"))
    else:
        following.progress_of(client, "job")(record)
