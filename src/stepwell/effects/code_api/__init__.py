"""The worker's side of the `api` object. Arguments come from users' code, and may be anything."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from stepwell.core.access import Principal
from stepwell.core.code_calls import JobProgress, only_items_field, parse_call
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.tools.arguments import READING_METHODS
from stepwell.core.tools.http import HttpInput
from stepwell.core.variables.strictly import first_empty
from stepwell.effects.actor import Actor
from stepwell.effects.code_api import database, files, idempotency, starting, storage
from stepwell.effects.code_api.call import Call
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http
from stepwell.resources.executions.lease import Lease


async def _http(call: Call, given: HttpInput) -> Json:
    if given.method not in READING_METHODS and (name := first_empty(given.query)):
        message = (
            f'The query has no value for "{name[:80]}", so this {given.method} could change more '
            "than was meant, and nothing was sent. If the parameter is optional, leave it out."
        )
        raise Failure("unsafe_url", message, is_permanent=True)
    return (await call_http(given, ToolCall(call.actor, call.notes)))[0]


_CALLS: dict[str, tuple[type[Model], Callable[[Call, Any], Awaitable[Json]]]] = {
    "http": (HttpInput, _http),
    "idempotency": (idempotency.MarkerCall, idempotency.use_marker),
    "start_job": (starting.JobStart, starting.start_job),
    "publish_event": (starting.EventStart, starting.publish_event),
    "send_webhook": (starting.WebhookStart, starting.send_webhook),
    "storage.get": (storage.Lookup, storage.get),
    "storage.read": (storage.Read, storage.read),
    "storage.write": (storage.Write, storage.write),
    "storage.delete": (storage.Lookup, storage.delete),
    "storage.list": (storage.Listing, storage.list_),
    "database.read": (database.Read, database.read),
    "database.insert": (database.Insert, database.write),
    "database.upsert": (database.Upsert, database.write),
    "database.update": (database.Update, database.write),
    "database.delete": (database.Delete, database.write),
    "files.read": (files.Read, files.read),
    "files.create": (files.Create, files.create),
    "files.get": (files.Get, files.get),
    "files.save": (files.Save, files.save),
}


def user_fields(executor: Principal) -> dict[str, Json]:
    return {"id": str(executor.id), "name": executor.name, "kind": executor.kind.value}


@dataclass(frozen=True)
class CodeApi:
    """Answers the calls that one job or code step makes on its `api` object."""

    actor: Actor
    lease: Lease
    definition_id: UUID
    identity: UUID
    load_input: Callable[[], Awaitable[Json]]
    read_secret: Callable[[str], Awaitable[str]]
    report: Callable[[dict[str, Json]], None]
    warn: Callable[[str], None]
    template_input: Json = None

    async def __call__(self, name: str, arguments: list[Json]) -> Json:
        call = Call(self.actor, uuid4(), self.definition_id, self.identity)
        await self.lease.confirm()
        with refusals_as_failures():
            answer = await self.lease.retry_while_held(lambda: self._answer(call, name, arguments))
        for warning in call.notes.warnings:
            self.warn(f"api.{name}: {warning}")
        return answer

    async def _answer(self, call: Call, name: str, arguments: list[Json]) -> Json:
        match name, arguments:
            case "input", [None]:
                return await self.load_input()
            case "input", ["templateInputs"] if self.template_input is not None:
                return self.template_input
            case "input", [str(key)]:
                return only_items_field(await self.load_input(), key)
            case "secret", [str(secret)]:
                return await self.read_secret(secret)
            case "progress", [dict(given)]:
                return self.report(parse_call(JobProgress, name, given).model_dump())
            case _, [dict(given)] if name in _CALLS:
                model, answer = _CALLS[name]
                return await answer(call, parse_call(model, name, given))
            case _:
                raise Failure("invalid_arguments", f"api.{name} cannot take these arguments.")
