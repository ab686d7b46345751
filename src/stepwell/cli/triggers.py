"""Commands for schedules, events, inbound hooks and outbound webhooks."""

from typing import Annotated, Any, Literal

import typer

from stepwell.cli.executions import read_input

app = typer.Typer()

_FIRING_COLUMNS = ("nominalTime", "origin", "status", "started", "reason")
JsonOption = Annotated[str | None, typer.Option(help="JSON, or @FILE.")]


def _request(method: str, kinds: list[str], target: str, suffix: str, body: Any = None) -> Any:
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = Target.parse(
        target if "/" in target else f"{kinds[0]}/{target}", kinds, needs_name=True
    )
    return Client.from_environment().request(method, parsed.path + suffix, body)


@app.command()
def schedule(
    action: Literal["next", "firings", "pause", "resume", "trigger", "backfill"],
    target: Annotated[str, typer.Argument(help="A schedule's name, or automation/NAME.")],
    start: Annotated[str | None, typer.Option(help="For backfill, as RFC 3339.")] = None,
    end: Annotated[str | None, typer.Option(help="For backfill, as RFC 3339.")] = None,
) -> None:
    """Show a schedule's next times or its firings, or act on it."""
    from stepwell.cli.output import show_table

    suffix = f"/schedule/{action}" if target.lower().startswith("automation/") else f"/{action}"
    body = {"start": start, "end": end} if action == "backfill" else None
    method = "GET" if action in ("next", "firings") else "POST"
    answer = _request(method, ["schedule", "automation"], target, suffix, body)
    if action == "next":
        print(*answer["times"], sep="\n")
    elif action in ("pause", "resume"):
        show_table([answer], ("paused", "nextTime"))
    else:
        show_table(answer.get("items", [answer]), _FIRING_COLUMNS)


@app.command()
def publish(
    type_: Annotated[
        str | None, typer.Argument(metavar="TYPE", help="CUSTOM_ and then a name.")
    ] = None,
    message: JsonOption = None,
    metadata: JsonOption = None,
    again: Annotated[
        str | None, typer.Option(help="Replay the event with this id instead.")
    ] = None,
) -> None:
    """Publish an event, or replay one, and show what it started."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    if again:
        event = _request("POST", ["event-history"], again, "/replay")
    else:
        texts = {"message": message, "metadata": metadata}
        given = {key: read_input(text) for key, text in texts.items() if text}
        event = Client.from_environment().request("POST", "/v1/events", {"type": type_, **given})
    output.say(f"event-history/{event['id']}")
    output.show_table(event["targets"], ("subscription", "status", "started", "reason"))


@app.command()
def hook(action: Literal["show", "dropped", "capture", "rotate", "reset"], automation: str) -> None:
    """Show an automation's address or drops, capture an event, change its key or reset polling."""
    from stepwell.cli import output

    if action == "dropped":
        dropped = _request("GET", ["automation"], automation, "/hook/dropped")
        output.show_table(dropped["items"], ("at", "stage", "event", "reason"))
    elif action != "show":
        output.show_json(_request("POST", ["automation"], automation, f"/hook/{action}"))
    elif shown := _request("GET", ["automation"], automation, "")["hook"]:
        output.show_json(shown)
    else:
        raise typer.BadParameter("it has no webhook or app trigger, or you may not edit it.")


@app.command()
def webhook(
    action: Literal["send", "resend", "cancel"],
    what: Annotated[
        str, typer.Argument(help="To send, the request as JSON or @FILE. Otherwise an id.")
    ],
) -> None:
    """Send an outbound webhook, send one again, or cancel one."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    if action == "send":
        delivery = Client.from_environment().request("POST", "/v1/webhooks", read_input(what))
    else:
        delivery = _request("POST", ["webhook"], what, f"/{action}")
    output.show_status("webhook", delivery)
