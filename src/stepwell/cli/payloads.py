"""The command that shows a value of a record, however large it is."""

import sys
from typing import Annotated

import typer

from stepwell.cli import completing

app = typer.Typer()

_KINDS = ["run", "job", "webhook", "event-history"]


@app.command()
def payload(
    target: Annotated[
        str,
        typer.Argument(
            help="run/ID, job/ID, webhook/ID or event-history/ID.",
            autocompletion=completing.targets(_KINDS),
        ),
    ],
    select: Annotated[
        str, typer.Argument(help="A field, such as result or steps/ID/output, and keys or indexes.")
    ],
    offset: Annotated[int, typer.Option(min=0, help="Items, keys or characters to skip.")] = 0,
    limit: Annotated[int | None, typer.Option(min=1, help="The most of them to show.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Print all of the value.")] = False,
) -> None:
    """Print a page of an input, output or result, or all of it."""
    from stepwell.cli.output import show_json
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    if whole and (offset or limit):
        raise typer.BadParameter("it takes no --offset or --limit.", param_hint="--whole")
    path = f"{Target.parse(target, _KINDS, needs_name=True).path}/payload"
    client = Client.from_environment()
    if whole:
        client.download(path, sys.stdout.buffer, select=select, whole=True)
    else:
        show_json(client.get(path, select=select, offset=offset, limit=limit))
