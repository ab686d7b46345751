"""A workflow's argument: the id of a row that was accepted, or a request from a Temporal client."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

import asyncpg
from temporalio import activity

from stepwell.core.cause import Cause
from stepwell.core.definitions.base import check_name
from stepwell.core.errors import Invalid, NotFound
from stepwell.core.jsonvalue import decode, to_text
from stepwell.core.model import check_input
from stepwell.core.status import Status
from stepwell.resources.backend import Backend
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import Executions

ENDINGS = {
    "cancelled": (
        Status.CANCELLED,
        {"code": "cancelled", "message": "Its workflow was cancelled in Temporal."},
    ),
    "broken": (
        Status.ERROR,
        {"code": "internal_error", "message": "Stepwell failed. See the worker's log."},
    ),
}


async def row_for(
    backend: Backend,
    kind: Executions,
    name_key: str,
    start: Callable[[Backend, str, Start], Awaitable[asyncpg.Record]],
    argument: Any,
    first_run_id: str,
) -> asyncpg.Record:
    workflow_id = activity.info().workflow_id
    match argument:
        case {"id": str(id_)}:
            with suppress(ValueError):
                async with backend.db.connection() as sql:
                    row = await kind.find(sql, UUID(id_))
                if row and row["workflow_id"] == workflow_id:
                    return row
            raise NotFound(f"No {kind.noun} belongs to this workflow.")
        case dict() if isinstance(argument.get(name_key), str) and argument.keys() <= {
            name_key,
            "input",
        }:
            try:
                name = check_name(argument[name_key])
                input_ = check_input(decode(to_text(argument.get("input"))))
            except ValueError as error:
                raise Invalid(f"The workflow's argument is not valid: {error}") from None
            return await start(
                backend,
                name,
                Start(None, Cause("temporal"), input_, first_run_id, workflow_id, is_by_hand=True),
            )
        case _:
            raise Invalid(f'The workflow takes one argument: {{"{name_key}": NAME, "input": …}}.')
