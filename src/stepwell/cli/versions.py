"""Commands for the saved versions of an automation, and for its demo data."""

from typing import Annotated, Any
from urllib.parse import quote

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson

app = typer.Typer()
version = typer.Typer(
    help="Save, name, check and restore versions of an automation.", no_args_is_help=True
)
app.add_typer(version, name="version")

Automation = Annotated[
    str, typer.Argument(help="automation/NAME.", autocompletion=completing.targets(["automation"]))
]
Which = Annotated[str, typer.Argument(help="A version's number or alias.")]
Token = Annotated[
    int | None, typer.Option(help="The draft's save token. Refuse if it has changed since.")
]

_COLUMNS = ("number", "aliases", "isActive", "savedBy", "createdAt", "note")


def _path(automation: str, *parts: str) -> str:
    names = (automation.removeprefix("automation/"), *parts)
    return "/v1/automations/" + "/".join(quote(each, safe="") for each in names)


def _ask(method: str, path: str, body: Any = None) -> Any:
    from stepwell.client.http import Client

    return Client.from_environment().request(method, path, body)


def _show(*versions: Any, as_json: bool = False) -> None:
    from stepwell.cli.output import show_json, show_table

    if as_json:
        return show_json(*versions)
    return show_table(
        ({**each, "aliases": ", ".join(each["aliases"])} for each in versions), _COLUMNS
    )


def _show_problems(problems: list[Any]) -> None:
    from stepwell.cli.output import say

    for each in problems:
        keys = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in each["location"])
        say(f"{''.join(keys).lstrip('.')}: {each['severity']}: {each['message']}")


@version.command()
def save(
    automation: Automation,
    note: Annotated[str | None, typer.Option(help="What changed, or a commit.")] = None,
    alias: Annotated[str | None, typer.Option(help="An alias to make, or move here.")] = None,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Save the draft as the next version."""
    body = {"note": note, "alias": alias, "version": token}
    _show(_ask("POST", _path(automation, "versions"), body), as_json=as_json)


@version.command("list")
def list_(automation: Automation, as_json: AsJson = False) -> None:
    """List the versions, newest first."""
    from stepwell.cli.output import show_json
    from stepwell.client.http import Client

    versions = list(Client.from_environment().each(_path(automation, "versions")))
    show_json(versions) if as_json else _show(*versions)


@version.command()
def show(automation: Automation, which: Which) -> None:
    """Print a version's definition as YAML."""
    from stepwell.core.documents.yaml_writer import write

    print(write([_ask("GET", _path(automation, "versions", which))["definition"]]), end="")


@version.command("alias")
def set_alias(automation: Automation, alias: str, which: Which, as_json: AsJson = False) -> None:
    """Make an alias, or move it to another version."""
    _show(
        _ask("PUT", _path(automation, "versions", "aliases", alias), {"to": which}), as_json=as_json
    )


@version.command()
def unalias(automation: Automation, alias: str, as_json: AsJson = False) -> None:
    """Remove an alias. Its version stays."""
    _show(_ask("DELETE", _path(automation, "versions", "aliases", alias)), as_json=as_json)


@version.command()
def restore(automation: Automation, which: Which, token: Token = None) -> None:
    """Replace the draft with a version. Newer versions stay."""
    saved = _ask("POST", _path(automation, "versions", which, "restore"), {"version": token})
    _show_problems(saved["warnings"])
    print(f"The draft of automation/{saved['name']} is now a copy of version {which}.")


@version.command()
def validate(automation: Automation, which: Which = "draft") -> None:
    """Check a version against what exists now, and exit 1 if it cannot run."""
    validation = _ask("GET", _path(automation, "versions", which, "validation"))
    _show_problems(validation["problems"])
    if not validation["isValid"]:
        raise typer.Exit(1)
    print("No mistakes.")


@app.command()
def demo_data(automation: Automation) -> None:
    """Print an automation's demo data or, if it has none, a proposal."""
    from stepwell.cli.output import show_json

    show_json(_ask("GET", _path(automation, "demo-data"))["demoData"])
