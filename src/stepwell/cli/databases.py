"""Commands on the rows of a database."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer()
rows = typer.Typer(help="List, change, import and export a database's rows.", no_args_is_help=True)
app.add_typer(rows, name="rows")

DatabaseName = Annotated[
    str, typer.Argument(help="NAME or database/NAME.", autocompletion=completing.names("database"))
]


def _path_of(database: str) -> str:
    from stepwell.cli.targets import Target

    return Target("database", database.removeprefix("database/")).path


@rows.command("list")
def list_(
    database: DatabaseName,
    match: Annotated[str, typer.Option(help="A JSON list of rules: {column, op, value}.")] = "[]",
    order_by: Annotated[
        list[str] | None, typer.Option(help="A column, or -COLUMN to descend. Repeat for more.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show rows."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    path = f"{_path_of(database)}/rows"
    each = Client.from_environment().each(
        path, match=match, orderBy=order_by, limit=min(limit, 500)
    )
    found = list(islice(each, limit))
    output.show_json(found) if as_json else _show(found)


def _show(found: list[dict[str, object]]) -> None:
    from rich.table import Table

    from stepwell.cli.output import console, plain
    from stepwell.core.jsonvalue import as_text

    table = Table(box=None, pad_edge=False)
    for name in found[0] if found else ():
        table.add_column(plain(name), overflow="fold")
    for row in found:
        table.add_row(*(plain(as_text(value)) for value in row.values()))
    console.print(table if found else "There are none.")


@rows.command("import")
def import_(
    database: DatabaseName,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV with a header.")],
    upsert: Annotated[bool, typer.Option("--upsert", help="Update rows that are there.")] = False,
    key: Annotated[
        list[str] | None, typer.Option(help="A column of the key to upsert on. Repeat for more.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as windows-1252.")] = None,
    decimal_mark: Annotated[str | None, typer.Option(help='"." or ",".')] = None,
    date_format: Annotated[str | None, typer.Option(help="Such as %d/%m/%Y.")] = None,
) -> None:
    """Add the rows of a CSV file, all or nothing."""
    from stepwell.client.http import Client
    from stepwell.core.phrases import count

    with file.open("rb") as content:
        imported = Client.from_environment().upload(
            "POST",
            f"{_path_of(database)}/import",
            content,
            mode="upsert" if upsert else "insert",
            key=key,
            encoding=encoding,
            decimalMark=decimal_mark,
            dateFormat=date_format,
        )
    print(f"Imported {count(imported['count'], 'row')}.")


@rows.command()
def export(database: DatabaseName) -> None:
    """Write every row to standard output, as CSV."""
    from stepwell.client.http import Client

    Client.from_environment().download(f"{_path_of(database)}/export", sys.stdout.buffer)
