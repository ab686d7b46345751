"""Commands that say how things stand."""

from typing import Annotated

import typer

from stepwell.cli.executions import AsJson

app = typer.Typer()

_LISTS = {
    "incidents": ("id", "kind", "name", "cause", "count", "openedAt", "error"),
    "failing": ("type", "name", "failures", "lastId", "lastAt"),
    "waiting": ("type", "id", "name", "reason", "waitsFor"),
    "due": ("type", "name", "at"),
    "buckets": ("key", "limit", "holding", "waiting"),
}
_OPEN = ("processing", "waiting", "scheduled")
_ENDED = ("finished", "failed", "cancelled")


@app.command()
def overview(
    hours: Annotated[int, typer.Option(min=1, max=720, help="How far back to look.")] = 24,
    as_json: AsJson = False,
) -> None:
    """Show open incidents, and what is running, failing, waiting and due next."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    found = Client.from_environment().get("/v1/overview", hours=hours)
    if as_json:
        return output.show_json(found)
    totals = [
        {"kind": kind, **activity}
        | {key: sum(point[key] for point in activity["series"]) for key in _ENDED}
        for kind in ("runs", "jobs", "deliveries")
        if (activity := found[kind])
    ]
    output.show_table(totals, ("kind", *_OPEN, *_ENDED))
    for name, columns in _LISTS.items():
        if found[name]:
            output.say(output.plain(f"\n{name.capitalize()}", "bold"))
            output.show_table(found[name], columns)
    return None


@app.command()
def whoami(as_json: AsJson = False) -> None:
    """Show which server your commands go to, and as whom."""
    from stepwell.cli.output import show_one
    from stepwell.client.http import Client

    client = Client.from_environment()
    me = {**client.get("/v1/me"), "server": client.url}
    show_one(me, ("server", "name", "kind", "roles", "grants"), as_json)
