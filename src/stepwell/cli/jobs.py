"""Commands for jobs alone."""

from typing import Annotated, Literal

import typer

from stepwell.cli.executions import read_input

app = typer.Typer()

Jobs = Annotated[list[str], typer.Argument(help="job/ID.")]


@app.command()
def retry(
    jobs: Jobs,
    input_: Annotated[
        str | None, typer.Option("--input", help="JSON, or @FILE. A hidden input needs it.")
    ] = None,
) -> None:
    """Make a new attempt from each failed job."""
    from stepwell.cli import output
    from stepwell.cli.acting import act_on_jobs
    from stepwell.cli.targets import execution_target
    from stepwell.client.http import Client

    client = Client.from_environment()
    if input_ is None:
        return act_on_jobs(client, "retry", jobs)
    if len(jobs) > 1:
        raise typer.BadParameter("it goes with one job.", param_hint="--input")
    path = f"{execution_target(client, jobs[0]).path}/retry"
    return output.show_status("job", client.request("POST", path, {"input": read_input(input_)}))


@app.command()
def run_now(jobs: Jobs) -> None:
    """Dispatch waiting jobs at once. They still wait for a slot in their bucket."""
    from stepwell.cli.acting import act_on_jobs
    from stepwell.client.http import Client

    act_on_jobs(Client.from_environment(), "run-now", jobs)


@app.command()
def activate(
    component: Annotated[str, typer.Argument(help="component/NAME.")],
    version: Annotated[
        int | None, typer.Argument(help="Left out, the versions are listed.")
    ] = None,
) -> None:
    """Make one of a component's versions the active one."""
    from stepwell.cli import output
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    target = Target("component", component.removeprefix("component/"))
    client, path = Client.from_environment(), f"{target.path}/versions"
    versions = (
        client.each(path)
        if version is None
        else [client.request("POST", f"{path}/{version}/activate")]
    )
    output.show_table(versions, ("number", "isActive", "createdAt"))


@app.command()
def notifications(
    system_messages: bool | None = None,
    email: bool | None = None,
    intermediate: Annotated[
        Literal["final", "digest", "every"] | None,
        typer.Option(help="For failures that are retried."),
    ] = None,
) -> None:
    """Show or change how you are told of failed jobs."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    client, path = Client.from_environment(), "/v1/me/notifications"
    given = {
        "systemMessages": system_messages,
        "email": email,
        "intermediateAttempts": intermediate,
    }
    chosen = client.get(path)
    if changes := {key: value for key, value in given.items() if value is not None}:
        chosen = client.request("PUT", path, chosen | changes)
    output.show_table([chosen], list(given))
