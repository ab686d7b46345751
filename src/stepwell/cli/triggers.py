"""Commands for schedules, events, inbound hooks and outbound webhooks."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson, read_input
from stepwell.core import phrases

app = typer.Typer()

_FIRING_COLUMNS = ("nominalTime", "origin", "status", "started", "reason")
_DROP_COLUMNS = ("id", "providerId", "at", "status", "stage", "event", "reason")
_ACTED_COLUMNS = ("id", "providerId", "status", "outcome")
Key = Annotated[str | None, typer.Option(help="Sending again with one key does nothing more.")]
JsonOption = Annotated[str | None, typer.Option(help="JSON, or @FILE.")]


def _request(
    method: str, kinds: list[str], target: str, suffix: str, body: Any = None, **query: Any
) -> Any:
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = Target.parse(
        target if "/" in target else f"{kinds[0]}/{target}", kinds, needs_name=True
    )
    return Client.from_environment().request(method, parsed.path + suffix, body, **query)


@app.command()
def schedule(
    action: Literal["next", "firings", "pause", "resume", "trigger", "backfill"],
    target: Annotated[
        str,
        typer.Argument(
            help="A schedule's name, or automation/NAME.",
            autocompletion=completing.targets(["schedule", "automation"]),
        ),
    ],
    start: Annotated[str | None, typer.Option(help="For backfill, as RFC 3339.")] = None,
    end: Annotated[str | None, typer.Option(help="For backfill, as RFC 3339.")] = None,
    after: Annotated[str | None, typer.Option(help="For next: from this time, not now.")] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="For next and firings: how many.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a schedule's next times or its firings, or act on it."""
    from stepwell.cli.output import show_json, show_table

    suffix = f"/schedule/{action}" if target.lower().startswith("automation/") else f"/{action}"
    body = {"start": start, "end": end} if action == "backfill" else None
    method = "GET" if action in ("next", "firings") else "POST"
    query: dict[str, Any] = {"after": after, "count" if action == "next" else "limit": count}
    answer = _request(method, ["schedule", "automation"], target, suffix, body, **query)
    if as_json:
        show_json(answer.get("items", answer.get("times", answer)))
    elif action == "next":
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
    only: Annotated[
        list[str] | None,
        typer.Option(help="With --again: a subscription that alone hears it. It may be repeated."),
    ] = None,
    idempotency_key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Publish an event, or replay one, and show what it started."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    key = idempotency_key or str(uuid4())
    if again:
        event = _request(
            "POST", ["event-history"], again, "/replay", idempotency_key=key, only=only
        )
    elif only:
        raise typer.BadParameter("--only goes only with --again.")
    elif type_ is None:
        raise typer.BadParameter("give a type, such as CUSTOM_ORDER_PAID, or --again.")
    else:
        texts = {"message": message, "metadata": metadata}
        given = {name: read_input(text, f"--{name}") for name, text in texts.items() if text}
        event = Client.from_environment().request(
            "POST", "/v1/events", {"type": type_, **given}, idempotency_key=key
        )
    if as_json:
        output.show_json(event)
    else:
        output.say(f"event-history/{event['id']}")
        output.show_table(event["targets"], ("subscription", "status", "started", "reason"))


def _drops(method: str, automation: str, suffix: str, stage: str | None) -> Iterator[Any]:
    """Yield the drops that a request lists or acts on, page after page."""
    path, cursor = f"/hook/dropped{suffix}", None
    while True:
        page = _request(method, ["automation"], automation, path, stage=stage, cursor=cursor)
        yield from page["items"]
        if not (cursor := page["nextCursor"]):
            return


def _outcome_of(drop: Any) -> str:
    """Say what came of replaying or discarding a drop."""
    why = f'at the stage "{drop["stage"]}". {drop["reason"]}'
    match drop["status"]:
        case "DISCARDED":
            return "It was given up."
        case "DUPLICATE":
            return "No run, since it has made one before."
        case "KEPT" | "HELD":
            return f"No run. It was dropped again {why}"
    runs = ", ".join(f"run/{id_}" for id_ in drop["runIds"])
    started = f"It started {runs}." if runs else "No run."
    if number := drop["droppedAgain"]:
        return f"{started} It left {phrases.count(number, 'new drop')}, {why}"
    return started


@app.command()
def hook(
    action: Literal["show", "dropped", "replay", "discard", "capture", "rotate", "reset"],
    automation: Annotated[str, typer.Argument(autocompletion=completing.names("automation"))],
    drop: Annotated[
        UUID | None, typer.Argument(help="For replay and discard: an id that `dropped` lists.")
    ] = None,
    all_: Annotated[
        bool, typer.Option("--all", help="For replay and discard: all that is kept.")
    ] = False,
    stage: Annotated[
        str | None, typer.Option(help="For dropped and --all: only those of this stage.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="For dropped: how many.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show an automation's address, list or replay its drops, or manage its key and polling."""
    from stepwell.cli import output
    from stepwell.cli.output import show_list

    if action in ("replay", "discard"):
        if bool(drop) == all_:
            raise typer.BadParameter(f"to {action}, give either the id of a drop or --all.")
        if drop:
            suffix = f"/hook/dropped/{drop}/{action}"
            drops = [_request("POST", ["automation"], automation, suffix)]
        else:
            drops = list(_drops("POST", automation, f"/{action}", stage))
        if as_json:
            output.show_json(drops[0] if drop else drops)
        else:
            rows = [each | {"outcome": _outcome_of(each)} for each in drops]
            output.show_table(rows, _ACTED_COLUMNS)
        if any(each["status"] in ("KEPT", "HELD") or each["droppedAgain"] for each in drops):
            raise typer.Exit(1)
    elif drop or all_:
        raise typer.BadParameter("an id or --all goes only with replay and discard.")
    elif action == "dropped":
        show_list(_drops("GET", automation, "", stage), _DROP_COLUMNS, as_json, limit)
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
    idempotency_key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Send an outbound webhook, send one again, or cancel one."""
    from stepwell.cli import output
    from stepwell.client.http import Client

    key = idempotency_key or str(uuid4())
    if action == "send":
        request, client = read_input(what, "WHAT"), Client.from_environment()
        delivery = client.request("POST", "/v1/webhooks", request, idempotency_key=key)
    else:
        delivery = _request("POST", ["webhook"], what, f"/{action}", idempotency_key=key)
    output.show_json(delivery) if as_json else output.show_status("webhook", delivery)
