"""Commands on a stored file's versions and settings."""

from typing import Annotated

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson, read_input

app = typer.Typer()
storage = typer.Typer(
    help="List a stored file's versions, or change its settings.", no_args_is_help=True
)
app.add_typer(storage, name="storage")

Entry = Annotated[
    str, typer.Argument(help="storage/ID.", autocompletion=completing.targets(["storage"]))
]


def _path_of(entry: str) -> str:
    from stepwell.cli.targets import Target

    return Target.parse(entry, ["storage"], needs_name=True).path


@storage.command()
def versions(entry: Entry, as_json: AsJson = False) -> None:
    """List a stored file's versions."""
    from stepwell.cli.listing import show_list
    from stepwell.client.http import Client

    found = Client.from_environment().each(f"{_path_of(entry)}/versions")
    show_list(found, ("version", "size", "mimeType", "createdAt"), as_json)


@storage.command("set")
def set_(
    entry: Entry,
    metadata: Annotated[str | None, typer.Option(help="An object, as JSON or @FILE.")] = None,
    retention: Annotated[float | None, typer.Option(help="Seconds to keep it from now.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Keep it for good.")] = False,
    as_json: AsJson = False,
) -> None:
    """Change a stored file's metadata, or how long it is kept."""
    from stepwell.cli.listing import show_one
    from stepwell.client.http import Client

    if keep and retention is not None:
        raise typer.BadParameter("it does not go with --retention.", param_hint="--keep")
    body = {} if metadata is None else {"metadata": read_input(metadata, "--metadata")}
    if keep or retention is not None:
        body["retention"] = retention
    changed = Client.from_environment().request("PATCH", _path_of(entry), body)
    show_one(changed, ("path", "metadata", "expiresAt"), as_json)
