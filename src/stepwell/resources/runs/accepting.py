"""Making a run."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import asyncpg

from stepwell.core.access import Action, Kind
from stepwell.core.definitions.automation import Automation
from stepwell.core.graph import Node
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.variables.resolver import Items
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import Stored, parse
from stepwell.resources.executions import buckets, starting
from stepwell.resources.executions.change import Change, changing
from stepwell.resources.executions.starting import Start, Subject
from stepwell.resources.executions.store import RUNS
from stepwell.resources.runs.store import runnable
from stepwell.resources.versions.store import revision_of


async def start(
    backend: Backend, name: str, request: Start, version: int | str | None = None
) -> asyncpg.Record:
    async with changing(backend) as change:
        return await accept(change, name, request, version)


async def accept(
    change: Change, name: str, request: Start, version: int | str | None = None, **lineage: Any
) -> asyncpg.Record:
    """Of the active version, unless another is named."""
    request.cause.check_depth()
    stored = await rights.authorized(change.sql, request.caller, Action.RUN, Kind.AUTOMATION, name)
    if version is not None and request.caller:
        await rights.require_old_version(change.sql, request.caller, stored)
    revision = await revision_of(change.sql, stored, version)
    is_explicit = request.input is not None
    automation = parse(revision.spec, Automation)
    input_ = request.input if is_explicit else automation.trigger.demo_data
    columns = {
        "definition_version": revision.version,
        "saved_version": revision.number,
        "input_source": "explicit" if is_explicit else "demo",
        "nominal_time": request.nominal_time,
        **lineage,
    }
    input_, plan = [] if input_ is None else input_, list(automation.body.graph.nodes.values())
    return (await insert(change, stored, request, input_, columns, plan))[0]


async def accept_for_agent(
    change: Change, name: str, request: Start, **lineage: Any
) -> asyncpg.Record:
    """It acts as whoever asks, and is billed to them."""
    assert request.caller
    request.cause.check_depth()
    stored = await rights.authorized(change.sql, request.caller, Action.RUN, Kind.AGENT, name)
    columns = {
        "definition_version": stored.version,
        "executor_id": request.caller.id,
        "input_source": "explicit",
        "nominal_time": request.nominal_time,
        **lineage,
    }
    return (await insert(change, stored, request, request.input or [], columns))[0]


async def insert(
    change: Change,
    stored: Stored,
    request: Start,
    input_: Json,
    columns: Mapping[str, Any],
    plan: list[Node] | None = None,
) -> tuple[asyncpg.Record, bool]:
    """The run, and whether it is new. Its owner and its bucket are the draft's."""
    id_ = uuid4()
    columns = {"executor_id": stored.owner_id, "root_id": id_, "identity": id_, **columns}
    if bucket := runnable(stored.spec).as_automation.concurrency:
        key = bucket.key_for(Items(as_items(input_)))
        columns |= {
            "bucket": buckets.bucket_of(key),
            "bucket_key": request.masker.brief(key),
            "bucket_limit": bucket.limit,
        }
    subject = Subject(stored.id, stored.resource)
    plan = None if bucket else plan
    run = await starting.accept(change, RUNS, subject, request, id_, input_, columns, plan)
    if run["id"] == id_ and run["bucket"]:
        await buckets.lock(change.sql, run["bucket"])
        await buckets.fill(change, run)
    return run, run["id"] == id_
