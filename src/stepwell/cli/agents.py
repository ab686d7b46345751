"""Commands for credits and backlogs."""

from typing import Annotated, Literal

import typer

from stepwell.cli.executions import AsJson

app = typer.Typer()
Day = Annotated[str | None, typer.Option(help="A day in UTC, such as 2027-01-31.")]


@app.command()
def credits(as_json: AsJson = False) -> None:
    """Show what AI steps have spent, and what is left of each budget."""
    _show("/v1/credits", ("account", "budget", "per", "spent", "balance", "spentEver"), as_json)


@app.command()
def usage(
    by: Literal["day", "account", "automation", "agent", "model"] = "day",
    account: str | None = None,
    since: Day = None,
    until: Day = None,
    as_json: AsJson = False,
) -> None:
    """Report requests, tokens and credits."""
    columns = ("key", "requests", "inputTokens", "outputTokens", "credits")
    _show("/v1/usage", columns, as_json, by=by, account=account, since=since, until=until)


@app.command()
def backlog(
    automation: Annotated[str, typer.Argument(help="automation/NAME.")],
    step: Annotated[str | None, typer.Option(help="Only this for_each's.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Drop the items for good.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or clear the items that maxItems has left for later runs."""
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client
    from stepwell.core.phrases import count

    path = f"{Target('automation', automation.removeprefix('automation/')).path}/backlog"
    if clear:
        cleared = Client.from_environment().request("DELETE", path, step=step)["cleared"]
        print(f"{count(cleared, 'item')} cleared.")
    else:
        _show(path, ("step", "createdAt", "item"), as_json, step=step)


def _show(path: str, columns: tuple[str, ...], as_json: bool, **query: str | None) -> None:
    from stepwell.cli import output
    from stepwell.client.http import Client

    rows = list(Client.from_environment().each(path, **query))
    output.show_json(rows) if as_json else output.show_table(rows, columns)
