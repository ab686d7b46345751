"""Commands for jobs alone."""

from typing import Annotated, Literal

import typer

app = typer.Typer()

Jobs = Annotated[list[str], typer.Argument(help="job/ID.")]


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
