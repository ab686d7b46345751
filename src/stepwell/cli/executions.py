"""Commands that start and stop runs and jobs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stepwell.cli import completing

app = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Wait = Annotated[bool, typer.Option("--wait", help="Show progress, and exit 0 only on FINISHED.")]
RUN_OR_JOB = typer.Argument(
    help="run/ID or job/ID.", autocompletion=completing.targets(["run", "job"])
)


@app.command()
def run(
    target: Annotated[
        str,
        typer.Argument(
            help="automation/NAME, agent/NAME or job-template/NAME.",
            autocompletion=completing.targets(["automation", "agent", "job-template"]),
        ),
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
    from stepwell.cli.whole_records import show_whole
    from stepwell.client.http import Client

    parsed = Target.parse(target, list(following.EXECUTION_OF), needs_name=True)
    if parsed.kind != "job-template":
        refuse_options("jobs", {"--at": at, "--start-by": start_by})
    if parsed.kind != "automation":
        refuse_options("automations", {"--version": version})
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
        # Whoever gives up waiting still needs to know what was started.
        typer.echo(f"Waiting for {kind}/{record['id']}", err=True)
        record = (following.wait if as_json else following.follow)(client, kind, record)
    if as_json:
        show_whole(client, record)
    elif not wait:
        output.show_status(kind, record)
    if wait and record["status"] != "FINISHED":
        raise typer.Exit(1)


def refuse_options(meant_for: str, options: dict[str, object]) -> None:
    for option, value in options.items():
        if value:
            raise typer.BadParameter(f"it is only for {meant_for}.", param_hint=option)


def read_input(given: str, option: str = "--input") -> Any:
    from stepwell.cli.files import UnreadableFile, read_text
    from stepwell.core import limits
    from stepwell.core.jsonvalue import decode

    try:
        return decode(
            read_text(Path(given[1:]), limits.REQUEST_BYTES) if given.startswith("@") else given
        )
    except UnreadableFile as error:
        raise typer.BadParameter(f"{given[1:]}: {error}", param_hint=option) from None
    except ValueError as error:
        raise typer.BadParameter(f"it is not valid JSON: {error}.", param_hint=option) from None


@app.command()
def cancel(
    targets: Annotated[
        list[str],
        typer.Argument(
            help="run/ID, job/ID or webhook/ID.",
            autocompletion=completing.targets(["run", "job", "webhook"]),
        ),
    ],
    as_json: AsJson = False,
) -> None:
    """Cancel runs, jobs or outbound webhooks."""
    from stepwell.cli.acting import act
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    act(client, "cancel", [execution_target(client, each, "webhook") for each in targets], as_json)


@app.command()
def logs(
    target: Annotated[str, RUN_OR_JOB],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it ends.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print an object a line.")] = False,
) -> None:
    """Print what a job, or the code steps of a run, printed."""
    import json

    from stepwell.cli import following
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = execution_target(client, target)
    as_object = (lambda line: print(json.dumps(line), flush=True)) if as_json else None
    show, record = following.logs_of(client, parsed.kind, as_object), client.get(parsed.path)
    if follow:
        following.wait(client, parsed.kind, record, show)
    else:
        show(record)
