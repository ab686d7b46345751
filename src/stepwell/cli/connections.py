"""Commands for tools and connections."""

from typing import Annotated

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer()

Connection = Annotated[
    str,
    typer.Argument(
        help="A connection that uses OAuth.", autocompletion=completing.names("connection")
    ),
]


@app.command()
def tools(
    name: Annotated[str | None, typer.Argument(help="A toolset, or a tool.")] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Read the toolset's URL again first.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the installed tools or those of a toolset, or show what one tool takes."""
    from stepwell.cli.output import show_json, show_list
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    client, is_tool = Client.from_environment(), name == "http" or "." in (name or "")
    if refresh:
        if not name or is_tool:
            raise typer.BadParameter("say which toolset to refresh.")
        client.request("POST", f"{Target('toolset', name).path}/refresh")
    if name and is_tool:
        return show_json(client.get(Target("tool", name).path))
    rows = (
        {**each, "summary": (each["error"] or each["description"]).partition("\n")[0]}
        for each in client.each("/v1/tools", toolset=name, limit=500)
    )
    return show_list(rows, ("name", "connection", "summary"), as_json)


@app.command()
def connect(
    name: Connection,
    status: Annotated[
        bool, typer.Option("--status", help="Only show whether it is connected.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print the link at which to sign an OAuth connection in."""
    from stepwell.cli.output import say, show_json, show_one
    from stepwell.client.http import Client

    client, path = Client.from_environment(), _path_of(name)
    if status:
        columns = ("status", "connectedBy", "connectedAt", "revocation")
        return show_one(client.get(f"{path}/grant"), columns, as_json)
    offer = client.request("POST", f"{path}/authorize")
    if as_json:
        return show_json(offer)
    say(f"The provider must know the redirect URI {offer['redirectUri']}")
    say("Open this within ten minutes, and sign in to the account that it is to use:")
    return say(offer["url"])


@app.command()
def disconnect(name: Connection) -> None:
    """Forget a connection's tokens."""
    from stepwell.cli.output import say
    from stepwell.client.http import Client

    Client.from_environment().request("DELETE", f"{_path_of(name)}/grant")
    say("It is disconnected. To withdraw the consent too, do that at the provider.")


def _path_of(name: str) -> str:
    from stepwell.cli.targets import Target

    return Target("connection", name.removeprefix("connection/")).path
