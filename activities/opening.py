"""Reading a workflow's argument, which is the id of a row or a request from a Temporal client."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar
from uuid import UUID

from temporalio import activity

from stepwell.core.base_definition import check_name
from stepwell.core.cause import Cause
from stepwell.core.errors import Invalid, NotFound
from stepwell.core.jsonvalue import Json, decode, describe, to_text
from stepwell.core.model import check_input
from stepwell.core.phrases import suggest
from stepwell.resources.backend import Backend
from stepwell.resources.executions.rows import ExecutionRow
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import Executions

R = TypeVar("R", bound=ExecutionRow)


async def find_or_accept(
    backend: Backend,
    kind: Executions[R],
    name_key: str,
    start: Callable[[Backend, str, Start], Awaitable[R]],
    arguments: str,
    first_run_id: str,
) -> R:
    """Return the workflow's row, after accepting it if the argument is a client's request."""
    workflow_id = activity.info().workflow_id
    match json.loads(arguments):
        case [{"id": str(id_)}]:
            with suppress(ValueError):
                async with backend.db.connection() as sql:
                    row = await kind.find(sql, UUID(id_))
                if row and row.workflow_id == workflow_id:
                    return row
            raise NotFound(f"No {kind.noun} belongs to this workflow.")
        case [dict(argument)]:
            name, input_ = _request_in(argument, name_key)
            return await start(
                backend,
                name,
                Start(None, Cause("temporal"), input_, first_run_id, workflow_id, is_by_hand=True),
            )
        case _:
            raise Invalid(_usage(name_key))


def _request_in(argument: dict[str, Json], name_key: str) -> tuple[str, Json]:
    known = (name_key, "input")
    try:
        if unknown := [key for key in argument if key not in known]:
            raise ValueError(f'unknown key "{unknown[0][:80]}".{suggest(unknown[0], known)}')
        if not isinstance(name := argument.get(name_key), str):
            raise ValueError(f'"{name_key}" must be text, not {describe(name)}.')
        return check_name(name), check_input(decode(to_text(argument.get("input"))))
    except ValueError as error:
        raise Invalid(f"{_usage(name_key)} This one is not valid: {error}") from None


def _usage(name_key: str) -> str:
    return f'The workflow takes one argument: {{"{name_key}": NAME, "input": …}}.'
