"""Commands that move files in and out of storage."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stepwell.cli import completing, projects
from stepwell.cli.executions import AsJson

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
