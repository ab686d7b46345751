"""Commands that work on any kind of record."""

from itertools import islice
from typing import Annotated

import typer

from stepwell.cli.executions import AsJson
from stepwell.core.access import Kind

app = typer.Typer()

_DEFINITION_COLUMNS = ("name", "owner", "version", "updatedAt")
_COLUMNS = {
    **{str(kind): _DEFINITION_COLUMNS for kind in Kind if kind is not Kind.EVENT_TYPE},
    "schedule": ("name", "cron", "target", "owner", "updatedAt"),
    "event": ("name", "type", "target", "owner", "updatedAt"),
    "secret": ("name", "owner", "updatedAt"),
    "run": ("id", "automation", "agent", "status", "initiator", "createdAt"),
    "job": ("id", "template", "status", "waitReason", "attempt", "origin", "createdAt"),
    "approval": ("id", "automation", "step", "message", "createdAt"),
    "message": ("createdAt", "subject", "link"),
    "webhook": ("id", "method", "url", "status", "attemptCount", "createdAt"),
    "storage": ("id", "path", "version", "size", "createdAt"),
    "event-history": ("id", "type", "metadata", "createdAt"),
    "audit": ("at", "actor", "action", "target"),
}


@app.command()
def get(
    target: Annotated[str, typer.Argument(help="KIND for a list, or KIND/NAME, run/ID or job/ID.")],
    name: Annotated[str | None, typer.Argument(help="The name or id, if TARGET is a kind.")] = None,
    automation: Annotated[str | None, typer.Option(help="Only this automation's runs.")] = None,
    agent: Annotated[str | None, typer.Option(help="Only this agent's own runs.")] = None,
    template: Annotated[str | None, typer.Option(help="Only this template's jobs.")] = None,
    status: Annotated[str | None, typer.Option(help="Only runs or jobs with this status.")] = None,
    origin: Annotated[
        str | None, typer.Option(help="Only jobs started this way, such as retry.")
    ] = None,
    since: Annotated[str | None, typer.Option(help="Only jobs accepted from this time on.")] = None,
    until: Annotated[str | None, typer.Option(help="Only jobs accepted before this time.")] = None,
    root: Annotated[
        str | None, typer.Option(help="Only this first attempt and its retries.")
    ] = None,
    deleted: Annotated[
        bool, typer.Option("--deleted", help="Only deleted jobs or definitions.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show definitions, history, files, secrets' names, your messages or the audit log."""
    from stepwell.cli import following, output
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client, document_in
    from stepwell.core.documents.yaml_writer import write

    parsed = Target.parse(f"{target}/{name}" if name else target, list(_COLUMNS))
    client = Client.from_environment()
    if not parsed.name:
        listed = client.each(
            parsed.path,
            automation=automation,
            agent=agent,
            template=template,
            status=status and status.upper(),
            origin=origin,
            since=since,
            until=until,
            rootId=root and root.removeprefix("job/"),
            deleted=deleted,
        )
        rows = list(islice(listed, limit))
        output.show_json(rows) if as_json else output.show_table(rows, _COLUMNS[parsed.kind])
    elif as_json or parsed.kind in ("webhook", "storage", "event-history", "approval"):
        output.show_json(client.get(parsed.path))
    elif parsed.kind not in ("run", "job"):
        print(write([document_in(client.get(parsed.path))]), end="")
    else:
        record = client.get(parsed.path)
        following.progress_of(client, parsed.kind)(record)
        output.show_ending(parsed.kind, record)


Targets = Annotated[list[str], typer.Argument(help="KIND/NAME or job/ID.")]


@app.command()
def delete(targets: Targets) -> None:
    """Hide definitions or jobs, which can be restored, or delete secrets, which cannot."""
    _act(targets, "delete", "DELETE", "")


@app.command()
def restore(targets: Targets) -> None:
    """Bring back deleted definitions or jobs."""
    _act(targets, "restore", "POST", "/restore")


def _act(targets: list[str], action: str, method: str, suffix: str) -> None:
    from stepwell.cli.acting import act_on_jobs
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    client = Client.from_environment()
    parsed = [Target.parse(target, [*Kind, "job"], needs_name=True) for target in targets]
    for each in parsed:
        if each.kind != "job":
            client.request(method, each.path + suffix)
            print(f"{each.kind}/{each.name} {action}d")
    act_on_jobs(client, action, [each.name for each in parsed if each.kind == "job"])
