"""Commands that apply only to jobs, their components and their notifications."""

from typing import Annotated, Literal

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer()

Jobs = Annotated[
    list[str], typer.Argument(help="job/ID.", autocompletion=completing.targets(["job"]))
]


@app.command()
def run_now(jobs: Jobs, as_json: AsJson = False) -> None:
    """Dispatch waiting jobs at once. They still wait for a slot in their bucket."""
    from stepwell.cli.acting import act
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = [Target.parse(each, ["job"], needs_name=True) for each in jobs]
    act(Client.from_environment(), "run-now", parsed, as_json)


@app.command()
def activate(
    component: Annotated[
        str,
        typer.Argument(help="component/NAME.", autocompletion=completing.targets(["component"])),
    ],
    version: Annotated[
        int | None, typer.Argument(help="Left out, the versions are listed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make one of a component's versions the active one."""
    from stepwell.cli.output import show_list, show_one
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    target = Target.parse(component, ["component"], needs_name=True)
    client, path = Client.from_environment(), f"{target.path}/versions"
    columns = ("number", "isActive", "createdAt")
    if version is None:
        show_list(client.each(path), columns, as_json)
    else:
        show_one(client.request("POST", f"{path}/{version}/activate"), columns, as_json)


@app.command()
def notifications(
    system_messages: bool | None = None,
    email: bool | None = None,
    intermediate: Annotated[
        Literal["final", "digest", "every"] | None,
        typer.Option(help="For failures that are retried."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show or change how you are told of failed jobs."""
    from stepwell.cli.output import show_one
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
    show_one(chosen, list(given), as_json)
