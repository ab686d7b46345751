"""Commands that upload and download stored files, and manage their versions and settings."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stepwell.cli import completing, projects
from stepwell.cli.executions import AsJson, read_input

app = typer.Typer()
app.add_typer(projects.app, name="files")


@app.command()
def upload(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    path: Annotated[str, typer.Argument(help="Where it goes in storage. A folder ends in /.")],
    metadata: Annotated[str | None, typer.Option(help="A JSON object.")] = None,
    retention: Annotated[float | None, typer.Option(help="Seconds to keep it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a file, or a new version of one."""
    from stepwell.cli.output import say, show_json
    from stepwell.client.http import Client

    with file.open("rb") as content:
        whole = path + file.name if path.endswith("/") else path
        entry = Client.from_environment().upload(
            "POST", "/v1/storage", content, path=whole, metadata=metadata, retention=retention
        )
    if as_json:
        show_json(entry)
    else:
        say(f"storage/{entry['id']} is {entry['path']}, version {entry['version']}")


@app.command()
def download(
    entry: Annotated[
        str,
        typer.Argument(
            help="storage/ID, or file/ID for the fileId in a step's output.",
            autocompletion=completing.targets(["storage"]),
        ),
    ],
    version: Annotated[int | None, typer.Option(min=1, help="Left out, the latest.")] = None,
) -> None:
    """Write a stored file to standard output."""
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    target = Target.parse(
        entry if "/" in entry else f"storage/{entry}", ["storage", "file"], needs_name=True
    )
    path = target.path if target.kind == "file" else f"{target.path}/content"
    Client.from_environment().download(path, sys.stdout.buffer, version=version)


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
    from stepwell.cli.output import show_list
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
    from stepwell.cli.output import show_one
    from stepwell.client.http import Client

    if keep and retention is not None:
        raise typer.BadParameter("it does not go with --retention.", param_hint="--keep")
    body = {} if metadata is None else {"metadata": read_input(metadata, "--metadata")}
    if keep or retention is not None:
        body["retention"] = retention
    changed = Client.from_environment().request("PATCH", _path_of(entry), body)
    show_one(changed, ("path", "metadata", "expiresAt"), as_json)
