"""Commands that work on any kind of record."""

from itertools import islice
from typing import Annotated

import typer

from stepwell.cli.executions import AsJson
from stepwell.core.access import Kind

app = typer.Typer()

_DEFINITION_COLUMNS = ("name", "owner", "version", "updatedAt")
_COLUMNS = {
    **dict.fromkeys(map(str, Kind), _DEFINITION_COLUMNS),
    "secret": ("name", "owner", "updatedAt"),
    "run": ("id", "automation", "status", "initiator", "createdAt"),
    "job": ("id", "template", "status", "initiator", "createdAt"),
    "audit": ("at", "actor", "action", "target"),
}


@app.command()
def get(
    target: Annotated[str, typer.Argument(help="KIND for a list, or KIND/NAME, run/ID or job/ID.")],
    name: Annotated[str | None, typer.Argument(help="The name or id, if TARGET is a kind.")] = None,
    automation: Annotated[str | None, typer.Option(help="Only this automation's runs.")] = None,
    template: Annotated[str | None, typer.Option(help="Only this template's jobs.")] = None,
    status: Annotated[str | None, typer.Option(help="Only runs or jobs with this status.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show definitions, runs, jobs, secrets' names or the audit log."""
    from stepwell.cli import following, output
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client
    from stepwell.core.yaml.writer import write

    parsed = Target.parse(f"{target}/{name}" if name else target, list(_COLUMNS))
    client = Client.from_environment()
    if not parsed.name:
        listed = client.each(
            parsed.path, automation=automation, template=template, status=status and status.upper()
        )
        rows = list(islice(listed, limit))
        output.show_json(rows) if as_json else output.show_table(rows, _COLUMNS[parsed.kind])
    elif as_json:
        output.show_json(client.get(parsed.path))
    elif "definition" in (record := client.get(parsed.path)):
        print(write([record["definition"]]), end="")
    else:
        following.progress_of(client, parsed.kind)(record)
        output.show_ending(parsed.kind, record)


@app.command()
def delete(target: Annotated[str, typer.Argument(help="KIND/NAME.")]) -> None:
    """Delete a definition, which can be restored, or a secret, which cannot."""
    _act("DELETE", target, "", "deleted")


@app.command()
def restore(target: Annotated[str, typer.Argument(help="KIND/NAME.")]) -> None:
    """Bring back a deleted definition."""
    _act("POST", target, "/restore", "restored")


def _act(method: str, target: str, suffix: str, done: str) -> None:
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = Target.parse(target, list(Kind), needs_name=True)
    Client.from_environment().request(method, parsed.path + suffix)
    print(f"{parsed.kind}/{parsed.name} {done}")
