"""Commands that work on any kind of record."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from stepwell.cli import completing
from stepwell.cli.executions import AsJson
from stepwell.core.access import Kind
from stepwell.core.phrases import either

if TYPE_CHECKING:
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

app = typer.Typer()


class _List(NamedTuple):
    columns: str
    filters: str = ""


_LISTS = {
    **{str(kind): _List("name owner version updatedAt", "deleted") for kind in Kind},
    "schedule": _List("name cron target owner updatedAt", "deleted"),
    "event": _List("name type target owner updatedAt", "deleted"),
    "event-type": _List("type isCustom"),
    "secret": _List("name owner updatedAt"),
    "run": _List(
        "id automation agent status warningCount initiator createdAt", "automation agent status"
    ),
    "job": _List(
        "id template status waitReason attempt origin createdAt",
        "template status origin since until root deleted",
    ),
    "incident": _List("id kind name cause count lastAt resolvedAt error", "open"),
    "approval": _List("id automation step message createdAt"),
    "message": _List("id createdAt readAt subject link", "unread"),
    "webhook": _List("id method url status attemptCount createdAt", "host status deleted"),
    "storage": _List("id path version size createdAt", "prefix deleted"),
    "event-history": _List("id type metadata createdAt", "type metadata since"),
    "audit": _List("at actor action target changes", "actor about"),
}
_ONLY_LISTED = ("secret", "message", "event-type", "audit")
_DELETABLE = [*(kind for kind in Kind if kind is not Kind.EVENT_TYPE), "job"]
_RESTORABLE = [kind for kind in _DELETABLE if kind != Kind.SECRET]
_PARAMETERS = {"root": "rootId", "about": "target"}
_PAGE = 500


def _only(help_: str, kind: str | None = None) -> Any:
    return typer.Option(
        help=f"Only {help_}.", autocompletion=completing.names(kind) if kind else None
    )


@app.command()
def get(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            help=f"KIND for a list, or KIND/NAME or KIND/ID. The kinds: {', '.join(_LISTS)}.",
            autocompletion=completing.targets(_LISTS, lists=True),
        ),
    ],
    name: Annotated[str | None, typer.Argument(help="The name or id, if TARGET is a kind.")] = None,
    automation: Annotated[str | None, _only("this automation's runs", "automation")] = None,
    agent: Annotated[str | None, _only("this agent's own runs", "agent")] = None,
    template: Annotated[str | None, _only("this template's jobs", "job-template")] = None,
    status: Annotated[str | None, _only("runs, jobs or webhooks with this status")] = None,
    origin: Annotated[str | None, _only("jobs started this way, such as retry")] = None,
    since: Annotated[str | None, _only("jobs or events from this time on")] = None,
    until: Annotated[str | None, _only("jobs accepted before this time")] = None,
    root: Annotated[str | None, _only("this first attempt and its retries")] = None,
    type: Annotated[str | None, _only("events of this type")] = None,
    metadata: Annotated[list[str] | None, _only("events with this KEY=VALUE")] = None,
    host: Annotated[str | None, _only("webhooks to this host")] = None,
    prefix: Annotated[str | None, _only("stored files whose path begins so")] = None,
    actor: Annotated[str | None, _only("this account's audit entries")] = None,
    about: Annotated[str | None, _only("audit entries about this KIND/NAME")] = None,
    unread: Annotated[bool, typer.Option("--unread", help="Only unread messages.")] = False,
    open: Annotated[bool, typer.Option("--open", help="Only open incidents.")] = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="Only deleted ones.")] = False,
    path: Annotated[
        str | None, typer.Option(help="For a run: the steps of one item or pass, such as each/3.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show definitions, history, files, secrets' names, your messages or the audit log."""
    from stepwell.cli.output import show_list
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = Target.parse(f"{target}/{name}" if name else target, list(_LISTS))
    if parsed.name and parsed.kind in _ONLY_LISTED:
        raise typer.BadParameter(f"these are only listed. Leave out /{parsed.name}.")
    query, client = _query(parsed, context.params), Client.from_environment()
    if parsed.name:
        _show(client, parsed, path, as_json)
    else:
        listed = client.each(parsed.path, limit=min(limit + 1, _PAGE), **query)
        show_list(listed, _LISTS[parsed.kind].columns.split(), as_json, limit)


def _query(target: "Target", options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given filters as query parameters, and refuse one that does not apply."""
    known = (
        ["path"] * (target.kind == "run") if target.name else _LISTS[target.kind].filters.split()
    )
    common = ("target", "name", "limit", "as_json")
    query = {name: value for name, value in options.items() if value and name not in common}
    for name in query.keys() - known:
        instead = f" Use {either(f'--{each}' for each in known)}." if known else ""
        raise typer.BadParameter(f"it does not apply here.{instead}", param_hint=f"--{name}")
    for name, tidy in (("status", str.upper), ("root", lambda id_: id_.removeprefix("job/"))):
        if name in query:
            query[name] = tidy(query[name])
    return {_PARAMETERS.get(name, name): value for name, value in query.items()}


def _show(client: "Client", target: "Target", path: str | None, as_json: bool) -> None:
    from stepwell.cli import following, output
    from stepwell.cli.whole_records import show_whole
    from stepwell.client.http import document_in
    from stepwell.core.documents.yaml_writer import write

    record = (
        client.get(f"{target.path}/steps", path=path)["items"] if path else client.get(target.path)
    )
    if as_json and target.kind in ("run", "job", "webhook", "event-history"):
        show_whole(client, record)
    elif as_json or target.kind in ("webhook", "storage", "event-history", "approval", "incident"):
        output.show_json(record)
    elif path:
        following.progress_of(client, "run", with_running=True)({"steps": record})
    elif target.kind in ("run", "job"):
        following.progress_of(client, target.kind, with_running=True)(record)
        output.show_ending(target.kind, record)
    else:
        print(write([document_in(record)]), end="")


def _targets(kinds: list[str]) -> Any:
    return typer.Argument(help="KIND/NAME or KIND/ID.", autocompletion=completing.targets(kinds))


@app.command()
def delete(targets: Annotated[list[str], _targets(_DELETABLE)], as_json: AsJson = False) -> None:
    """Hide definitions, jobs, webhooks or stored files, or delete secrets for good."""
    _act("delete", _DELETABLE, targets, as_json)


@app.command()
def restore(targets: Annotated[list[str], _targets(_RESTORABLE)], as_json: AsJson = False) -> None:
    """Bring back what `delete` has hidden."""
    _act("restore", _RESTORABLE, targets, as_json)


@app.command()
def mark_read(
    messages: Annotated[list[str], _targets(["message"])], as_json: AsJson = False
) -> None:
    """Mark your system messages as read."""
    _act("read", ["message"], messages, as_json)


@app.command()
def resolve(
    incidents: Annotated[list[str], _targets(["incident"])], as_json: AsJson = False
) -> None:
    """Resolve incidents by hand. If a cause remains, its next failure opens another."""
    _act("resolve", ["incident"], incidents, as_json)


def _act(action: str, kinds: list[str], targets: list[str], as_json: bool) -> None:
    from stepwell.cli.acting import act
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    parsed = [Target.parse(target, kinds, needs_name=True) for target in targets]
    act(Client.from_environment(), action, parsed, as_json)
