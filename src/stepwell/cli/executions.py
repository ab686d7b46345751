"""Commands that start and stop runs and jobs."""

from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print the record as JSON.")]
Execution = Annotated[str, typer.Argument(help="run/ID or job/ID.")]


@app.command()
def run(
    target: Annotated[str, typer.Argument(help="automation/NAME or job-template/NAME.")],
    input_: Annotated[str | None, typer.Option("--input", help="JSON, or @FILE.")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Show progress, and exit 0 only on FINISHED.")
    ] = False,
    as_json: AsJson = False,
    idempotency_key: Annotated[
        str | None, typer.Option(help="Starts with one key make one execution.")
    ] = None,
) -> None:
    """Start a run or a job."""
    from stepwell.cli import following, output
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = Target.parse(target, list(following.EXECUTION_OF), needs_name=True)
    body = {} if input_ is None else {"input": _read_input(input_)}
    client, kind = Client.from_environment(), following.EXECUTION_OF[parsed.kind]
    record = following.start(client, parsed.kind, parsed.path, body, idempotency_key)
    if wait:
        record = (following.wait if as_json else following.follow)(client, kind, record)
    if as_json:
        output.show_json(record)
    elif not wait:
        output.say(f"{kind}/{record['id']}", output.styled(record["status"]))
    if wait and record["status"] != "FINISHED":
        raise typer.Exit(1)


def _read_input(given: str) -> Any:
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
def cancel(target: Execution) -> None:
    """Cancel a run or a job."""
    from stepwell.cli import output
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = execution_target(client, target)
    output.show_ending(parsed.kind, client.request("POST", f"{parsed.path}/cancel"))


@app.command()
def logs(
    target: Execution,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until a job ends.")] = False,
) -> None:
    """Print what a job, or the code steps of a run, printed."""
    from stepwell.cli import following, output
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = execution_target(client, target)
    record = client.get(parsed.path)
    if parsed.kind == "run":
        for step in (following.wait(client, "run", record) if follow else record)["steps"]:
            for stream in ("stdout", "stderr"):
                for line in step["detail"].get(stream, "").splitlines():
                    output.show_log_line({"stream": stream, "text": f"{step['id']}: {line}"})
    elif follow:
        following.wait(client, "job", record, following.progress_of(client, "job"))
    else:
        following.progress_of(client, "job")(record)
