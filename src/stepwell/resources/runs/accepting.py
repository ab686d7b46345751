"""Accepts a run of an automation or an agent."""

from collections.abc import Collection
from dataclasses import replace
from typing import Unpack
from uuid import UUID, uuid4

from stepwell.core.access import Action, Kind
from stepwell.core.definitions.automation import Automation
from stepwell.core.graph import Node
from stepwell.core.jsonvalue import Json, RawJson, encode, rough_size
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.db.transactions import kept_alive
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import Stored, parse
from stepwell.resources.executions import buckets, starting
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.executions.starting import Accepted, Start, Subject
from stepwell.resources.executions.store import RUNS, RunColumns
from stepwell.resources.runs.store import runnable
from stepwell.resources.secrets.service import values_to_mask
from stepwell.resources.versions.store import revision_of


async def start(
    backend: Backend, name: str, request: Start, version: int | str | None = None
) -> RunRow:
    async with changing(backend) as change:
        return await accept(change, name, request, version)


async def accept(
    change: Change,
    name: str,
    request: Start,
    version: int | str | None = None,
    **lineage: Unpack[RunColumns],
) -> RunRow:
    """Accept a run of the active version, or of the one that is named."""
    return (await accept_once(change, name, request, version, **lineage)).row


async def accept_once(
    change: Change,
    name: str,
    request: Start,
    version: int | str | None = None,
    **lineage: Unpack[RunColumns],
) -> Accepted[RunRow]:
    """Accept a run as `accept` does, and also tell whether the start was a repeat."""
    stored = await rights.authorized(change.sql, request.caller, Action.RUN, Kind.AUTOMATION, name)
    if version is not None and request.caller:
        await rights.require_old_version(change.sql, request.caller, stored)
    revision = await revision_of(change.sql, stored, version)
    is_explicit = request.input is not None
    automation = parse(revision.spec, Automation)
    input_ = request.input if is_explicit else automation.trigger.demo_data
    columns: RunColumns = {
        "definition_version": revision.version,
        "saved_version": revision.number,
        "input_source": "explicit" if is_explicit else "demo",
        "nominal_time": request.nominal_time,
        **lineage,
    }
    input_, plan = [] if input_ is None else input_, list(automation.body.graph.nodes.values())
    return await insert(change, stored, request, input_, columns, plan, automation.secret_names)


async def accept_for_agent(
    change: Change, name: str, request: Start, **lineage: Unpack[RunColumns]
) -> RunRow:
    """Accept a run of an agent by itself, which acts as whoever asks and is billed to them."""
    assert request.caller
    stored = await rights.authorized(change.sql, request.caller, Action.RUN, Kind.AGENT, name)
    columns: RunColumns = {
        "definition_version": stored.version,
        "executor_id": request.caller.id,
        "input_source": "explicit",
        "nominal_time": request.nominal_time,
        **lineage,
    }
    return (await insert(change, stored, request, request.input or [], columns)).row


async def insert(
    change: Change,
    stored: Stored,
    request: Start,
    input_: Json,
    columns: RunColumns,
    plan: list[Node] | None = None,
    secret_names: Collection[str] = (),
) -> Accepted[RunRow]:
    """Store a run, with the owner, bucket and priority of the draft, whichever version it runs."""
    id_ = uuid4()
    columns = {"executor_id": stored.owner_id, "root_id": id_, "identity": id_, **columns}
    executor_id, keyring = columns["executor_id"], change.backend.keyring
    kept, masker = await _input_for_executor(change, executor_id, input_, request.masker)
    if input_:
        masker.learn(*await values_to_mask(change.sql, keyring, executor_id, secret_names))
    draft = runnable(stored.spec).as_automation
    if bucket := draft.concurrency:
        key = await buckets.key_of(change, stored.id, bucket, input_)
        columns |= {
            "bucket": buckets.bucket_of(key),
            "bucket_key": masker.brief(request.masker.text(key)),
            "bucket_limit": bucket.limit,
        }
    subject = Subject(stored.id, stored.resource, draft.priority)
    plan = None if bucket else plan
    request = replace(request, masker=masker)
    accepted = await starting.accept(change, RUNS, subject, request, id_, kept, columns, plan)
    if accepted.is_new:
        await buckets.join(change, accepted.row)
    return accepted


async def _input_for_executor(
    change: Change, executor_id: UUID, input_: Json, giver: Masker
) -> tuple[Json, Masker]:
    """Return the input as the run's account may have it, and a masker that knows its secrets."""
    if giver.account_id is None:
        giver.account_id = executor_id
        return input_, giver
    masker = Masker(executor_id)
    if giver.account_id != executor_id:
        if isinstance(input_, RawJson) and giver.secrets:
            masking = change.backend.subprocesses.call(
                _masked, input_, giver, key=executor_id, size=len(input_.data)
            )
            return await kept_alive(change.sql, masking), masker
        return await off_the_loop(lambda: giver.value(input_), rough_size(input_)), masker
    masker.learn(*giver.secrets)
    return input_, masker


def _masked(input_: RawJson, masker: Masker) -> RawJson:
    return replace(input_, data=encode(masker.value(input_)))
