"""Commands that change a database's rows. Each is all or nothing."""

from typing import Annotated, Any

import typer

from stepwell.cli.databases import DatabaseName
from stepwell.cli.executions import AsJson, read_input

app = typer.Typer()

Rows = Annotated[str, typer.Argument(help="An object or a list of them, as JSON or @FILE.")]
Match = Annotated[str, typer.Option(help="A list of rules, {column, op, value}, as JSON or @FILE.")]


@app.command()
def add(
    database: DatabaseName,
    rows: Rows,
    upsert: Annotated[bool, typer.Option("--upsert", help="Update rows that are there.")] = False,
    key: Annotated[
        list[str] | None, typer.Option(help="A column of the key to upsert on. Repeat for more.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Insert rows."""
    given = read_input(rows, "ROWS")
    body = {"rows": given if isinstance(given, list) else [given]}
    if upsert or key:
        _write("PUT", database, "Wrote", as_json, {**body, "key": key})
    else:
        _write("POST", database, "Added", as_json, body)


@app.command()
def update(
    database: DatabaseName,
    match: Match,
    values: Annotated[str, typer.Option(help="The new cells, as JSON or @FILE.")],
    as_json: AsJson = False,
) -> None:
    """Change the rows that match."""
    body = {"match": read_input(match, "--match"), "values": read_input(values, "--values")}
    _write("PATCH", database, "Updated", as_json, body)


@app.command()
def delete(database: DatabaseName, match: Match, as_json: AsJson = False) -> None:
    """Delete the rows that match, for good."""
    from stepwell.core.jsonvalue import encode

    rules = encode(read_input(match, "--match")).decode()
    _write("DELETE", database, "Deleted", as_json, match=rules)


def _write(
    method: str, database: str, verb: str, as_json: bool, body: Any = None, **query: Any
) -> None:
    from stepwell.cli import output
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client
    from stepwell.core.phrases import count

    path = f"{Target.parse(database, ['database'], needs_name=True).path}/rows"
    written = Client.from_environment().request(method, path, body, **query)
    if as_json:
        output.show_json(written)
    else:
        for warning in written["warnings"]:
            output.say(output.plain(f"warning: {warning}", "yellow"))
        output.say(f"{verb} {count(written['count'], 'row')}.")
