"""The command that replays workflow histories against the installed code."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from temporalio.client import WorkflowHistory

    from stepwell.adapters.temporal import Temporal

app = typer.Typer()
_RUNNING = "ExecutionStatus = 'Running'"


@app.command()
def replay(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            help="Workflow ids, run/ID or job/ID, or exported histories or folders of them."
        ),
    ] = None,
    query: Annotated[
        str | None, typer.Option(help="A visibility query. With no targets, it is all that run.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most to take by the query.")] = None,
) -> None:
    """Replay workflow histories against the installed code, and name the first divergence."""
    import asyncio

    if not asyncio.run(_replay_all(targets or [], query or (None if targets else _RUNNING), limit)):
        raise typer.Exit(1)


async def _replay_all(targets: list[str], query: str | None, limit: int | None) -> bool:
    from stepwell.cli.output import plain, say
    from stepwell.core.errors import NotFound
    from stepwell.core.phrases import count
    from stepwell.worker.replaying import first_divergence, silence_sdk

    silence_sdk()
    replayed = diverged = 0
    async for history in _histories(targets, query, limit):
        replayed += 1
        if found := await first_divergence(history):
            diverged += 1
            say(
                history.workflow_id,
                plain("diverges", "red"),
                f"at event {found.event_id}, {found.event}",
            )
            say(f"  {found.cause}")
    if not replayed:
        raise NotFound("There is no history to replay.")
    say(f"{count(replayed, 'workflow')} replayed, and {diverged} diverged.")
    return not diverged


async def _histories(
    targets: list[str], query: str | None, limit: int | None
) -> AsyncIterator["WorkflowHistory"]:
    from stepwell.adapters.temporal import Temporal
    from stepwell.client.location import local_temporal_address

    temporal = Temporal(local_temporal_address())
    for target in targets:
        for file in (files := _files_at(Path(target))) or ():
            yield _read(file)
        if files is None:
            yield await temporal.history_of(await _workflow_id(temporal, target))
    if query:
        async for history in temporal.histories(query, limit):
            yield history


def _files_at(path: Path) -> list[Path] | None:
    if path.is_dir():
        return sorted(path.rglob("*.json"))
    return [path] if path.is_file() or path.suffix == ".json" else None


async def _workflow_id(temporal: "Temporal", target: str) -> str:
    """Return the workflow id that a target stands for.

    A run or a job that a Temporal client started has an id of its own, which only the API knows.
    """
    from stepwell.cli.targets import Target
    from stepwell.client.http import Client

    kind, _, id_ = target.partition("/")
    if kind not in ("run", "job") or not id_:
        return target
    if await temporal.status_of(usual := f"{kind}-{id_}"):
        return usual
    return str(Client.from_environment().get(Target(kind, id_).path)["workflowId"])


def _read(file: Path) -> "WorkflowHistory":
    from google.protobuf.json_format import ParseError
    from temporalio.client import WorkflowHistory

    from stepwell.cli.files import UnreadableFile, read_text
    from stepwell.core import limits
    from stepwell.core.errors import Malformed

    try:
        history = WorkflowHistory.from_json(str(file), read_text(file, 256 * limits.MIB))
    except UnreadableFile as error:
        raise Malformed(f"{file}: {error}") from None
    except (ValueError, ParseError, AttributeError, TypeError):
        history = WorkflowHistory(str(file), [])
    if (
        not history.events
        or not history.events[
            0
        ].workflow_execution_started_event_attributes.original_execution_run_id
    ):
        raise Malformed(
            f"{file}: it is not a history. Export one with: temporal workflow show -w ID -o json"
        )
    return history
