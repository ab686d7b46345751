"""Adds the error's message to an event about a failure, for readers who may see it.

The message may quote a run's data, so it is not stored with the event. Each reader gets it from the
failed run, job or incident, if they may read that.
"""

from uuid import UUID

from stepwell.core.access import Action, Principal
from stepwell.core.errors import ErrorInfo, Forbidden, NotFound
from stepwell.core.events import PlatformEvent
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.resources.executions import reading
from stepwell.resources.executions.store import JOBS, RUNS, AnyExecutions
from stepwell.resources.incidents import store as incidents
from stepwell.resources.incidents.service import may_read

_EXECUTIONS: dict[str, tuple[AnyExecutions, str]] = {
    PlatformEvent.RUN_ERROR: (RUNS, "runId"),
    PlatformEvent.JOB_ERROR: (JOBS, "jobId"),
    PlatformEvent.JOB_EXPIRED: (JOBS, "jobId"),
}
_INCIDENTS = (PlatformEvent.INCIDENT_OPENED, PlatformEvent.INCIDENT_RESOLVED)


def tells_of_an_error(type_: str) -> bool:
    return type_ in _EXECUTIONS or type_ in _INCIDENTS


async def message_for(sql: Sql, reader: Principal | None, type_: str, message: Json) -> Json:
    """Return the event's message, with `errorMessage` if there is one that the reader may see."""
    if reader is None or not tells_of_an_error(type_):
        return message
    error = await _readable_error(sql, reader, PlatformEvent(type_), message)
    return {**message, "errorMessage": error.message} if error else message


async def envelope_for(sql: Sql, reader: Principal | None, envelope: Json) -> Json:
    message = await message_for(sql, reader, envelope["type"], envelope["message"])
    return {**envelope, "message": message}


async def _readable_error(
    sql: Sql, reader: Principal, type_: PlatformEvent, message: Json
) -> ErrorInfo | None:
    if type_ in _INCIDENTS:
        incident = await incidents.find(sql, UUID(message["incidentId"]))
        if not incident or not may_read(reader, incident):
            return None
        return incident.error
    kind, key = _EXECUTIONS[type_]
    try:
        failed = await reading.authorized(sql, kind, reader, Action.READ, UUID(message[key]))
    except (Forbidden, NotFound):
        return None
    return failed.error
