"""Making a run."""

from uuid import uuid4

import asyncpg

from stepwell.core.access import Action, Kind
from stepwell.core.definitions.automation import Automation
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.executions import starting
from stepwell.resources.executions.change import Change, changing
from stepwell.resources.executions.starting import Start, Subject
from stepwell.resources.executions.store import RUNS


async def start(backend: Backend, name: str, request: Start) -> asyncpg.Record:
    async with changing(backend) as change:
        return await accept(change, name, request)


async def accept(change: Change, name: str, request: Start) -> asyncpg.Record:
    request.cause.check_depth()
    stored = await rights.authorized(change.sql, request.caller, Action.RUN, Kind.AUTOMATION, name)
    is_explicit = request.input is not None
    input_ = request.input if is_explicit else stored.read_as(Automation).trigger.demo_data
    id_ = uuid4()
    columns = {
        "root_id": id_,
        "identity": id_,
        "definition_version": stored.version,
        "executor_id": stored.owner_id,
        "input_source": "explicit" if is_explicit else "demo",
        "nominal_time": request.nominal_time,
    }
    subject = Subject(stored.id, stored.resource)
    return await starting.accept(
        change, RUNS, subject, request, id_, [] if input_ is None else input_, columns
    )
