"""The command that retries runs and jobs."""

from typing import Annotated

import typer

from stepwell.cli.executions import RUN_OR_JOB, AsJson, Wait, read_input, refuse_options

app = typer.Typer()

_FLAGS = {'"fromStep"': "--from", '"keepItems"': "--keep-items"}
"""The fields that the server's refusals name, with the options that stand for them here."""


@app.command()
def retry(
    targets: Annotated[list[str], RUN_OR_JOB],
    from_step: Annotated[
        list[str] | None,
        typer.Option("--from", help="For a run: a step. Left out, those that failed."),
    ] = None,
    current: Annotated[
        bool, typer.Option("--current", help="For a run: use the definition as it is now.")
    ] = False,
    keep_items: Annotated[
        bool, typer.Option("--keep-items", help="For a run: keep a for_each's finished items.")
    ] = False,
    input_: Annotated[
        str | None,
        typer.Option("--input", help="For a job: JSON, or @FILE. A hidden input needs it."),
    ] = None,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Make a new attempt from a failed job, or a new run from a step of an old one."""
    from stepwell.cli import following, output
    from stepwell.cli.acting import act, show_all
    from stepwell.cli.targets import execution_target
    from stepwell.client.errors import ApiError
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = [execution_target(client, target) for target in targets]
    if any(each.kind == "job" for each in parsed):
        refuse_options(
            "runs", {"--from": from_step, "--current": current, "--keep-items": keep_items}
        )
    if any(each.kind == "run" for each in parsed):
        refuse_options("jobs", {"--input": input_})
    given = {
        "fromStep": from_step,
        "definition": "current" if current else None,
        "keepItems": keep_items or None,
        "input": None if input_ is None else read_input(input_),
    }
    body = {key: value for key, value in given.items() if value is not None}
    if input_ is not None and len(targets) > 1:
        raise typer.BadParameter("it goes with one job.", param_hint="--input")
    if not (body or wait) and all(each.kind == "job" for each in parsed):
        return act(client, "retry", parsed, as_json)
    try:
        records = [
            (each.kind, client.request("POST", f"{each.path}/retry", body)) for each in parsed
        ]
    except ApiError as error:
        for field, flag in _FLAGS.items():
            error.problem["detail"] = error.problem["detail"].replace(field, flag)
        raise
    if wait:
        until_ended = following.wait if as_json else following.follow
        records = [(kind, until_ended(client, kind, record)) for kind, record in records]
    if as_json:
        show_all(client, [record for _, record in records], len(records))
    elif not wait:
        for kind, record in records:
            output.show_status(kind, record)
    if wait and any(record["status"] != "FINISHED" for _, record in records):
        raise typer.Exit(1)
    return None
