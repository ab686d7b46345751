"""Commands for credits and backlogs."""

from typing import Annotated, Literal

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer()
Day = Annotated[str | None, typer.Option(help="A day in UTC, such as 2027-01-31.")]


@app.command()
def credits(
    account: Annotated[str | None, typer.Argument(help="Left out, all that you may see.")] = None,
    ledger: Annotated[
        bool, typer.Option("--ledger", help="List the account's charges, newest first.")
    ] = False,
    run: Annotated[str | None, typer.Option(help="List this run's charges.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most charges to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show what AI steps have spent, and what is left of each budget."""
    from stepwell.cli.output import show_list, show_one
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    client, path = Client.from_environment(), Target("credit", account or "").path
    balance = ("account", "budget", "per", "spent", "balance", "spentEver")
    if not (ledger or run):
        show = show_one if account else show_list
        show(client.get(path) if account else client.each(path), balance, as_json)
    elif account:
        entries = client.each(f"{path}/entries", runId=run and run.removeprefix("run/"))
        columns = ("createdAt", "runId", "step", "model", "inputTokens", "outputTokens", "credits")
        show_list(entries, columns, as_json, limit)
    else:
        raise typer.BadParameter("say whose ledger: stepwell credits ACCOUNT --ledger.")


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
    automation: Annotated[
        str,
        typer.Argument(help="automation/NAME.", autocompletion=completing.targets(["automation"])),
    ],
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
    from stepwell.cli.output import show_list
    from stepwell.client.http import Client

    show_list(Client.from_environment().each(path, **query), columns, as_json)
