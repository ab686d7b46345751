"""Commands on the files of a project."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer(help="List, upload, download and delete a project's files.", no_args_is_help=True)

ProjectName = Annotated[
    str, typer.Argument(help="NAME or project/NAME.", autocompletion=completing.names("project"))
]


def _files_of(project: str) -> str:
    from stepwell.cli.targets import Target

    return f"{Target('project', project.removeprefix('project/')).path}/files"


def _file_at(project: str, path: str) -> str:
    from stepwell.client.session import segment

    return f"{_files_of(project)}/{segment(path)}"


@app.command("list")
def list_(
    project: ProjectName,
    path: Annotated[str | None, typer.Argument(help="Only this folder.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show files, newest first."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    files = list(islice(Client.from_environment().each(_files_of(project), path=path), limit))
    columns = ("path", "size", "mime", "createdAt")
    output.show_json(files) if as_json else output.show_table(files, columns)


@app.command()
def upload(
    project: ProjectName,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    path: Annotated[str, typer.Argument(help="Where it goes. A folder ends in /.")] = "",
    as_json: AsJson = False,
) -> None:
    """Store a file, in place of any at that path."""
    from stepwell.cli.output import say, show_json
    from stepwell.client.http import Client

    whole = path + file.name if path[-1:] in ("", "/") else path
    with file.open("rb") as content:
        saved = Client.from_environment().upload("PUT", _file_at(project, whole), content)
    show_json(saved) if as_json else say(f"Saved {saved['path']}.")


@app.command()
def download(project: ProjectName, path: str) -> None:
    """Write a file to standard output."""
    from stepwell.client.http import Client

    Client.from_environment().download(_file_at(project, path), sys.stdout.buffer)


@app.command()
def delete(project: ProjectName, path: str) -> None:
    """Delete a file for good."""
    from stepwell.cli.output import say
    from stepwell.client.http import Client

    say(f"Deleted {Client.from_environment().request('DELETE', _file_at(project, path))['path']}.")
