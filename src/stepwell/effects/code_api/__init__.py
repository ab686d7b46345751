"""The worker's side of the `api` object. Arguments come from users' code, and may be anything."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from uuid import UUID, uuid4

from stepwell.adapters.sandbox.program import Offloading, read_guest_json
from stepwell.adapters.subprocesses.messages import is_subprocess
from stepwell.core import limits
from stepwell.core.access import Principal
from stepwell.core.cause import Cause
from stepwell.core.code_calls import JobProgress, only_items_field, parse_call
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.jsonvalue import Json, RawJson, encode
from stepwell.core.masking import Masker
from stepwell.core.model import Model
from stepwell.core.tools.arguments import READING_METHODS
from stepwell.core.tools.http import HttpInput
from stepwell.core.variables.strictly import first_empty
from stepwell.effects.actor import Actor
from stepwell.effects.code_api import database, files, idempotency, starting, storage
from stepwell.effects.code_api.call import Call
from stepwell.effects.code_api.offloading import (
    aside,
    checked_result,
    encoded_answer,
    field_of,
    lost_as_failure,
)
from stepwell.effects.heavy.subprocess import Subprocess, in_subprocess
from stepwell.effects.pacing.gate import Pace
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import answer_in, check_status, reply_to
from stepwell.resources.executions.lease import Lease

T = TypeVar("T")


async def _http(call: Call, given: HttpInput) -> Json:
    if given.method not in READING_METHODS and (name := first_empty(given.query)):
        message = (
            f'The query has no value for "{name[:80]}", so this {given.method} could change more '
            "than was meant, and nothing was sent. If the parameter is optional, leave it out."
        )
        raise Failure("unsafe_url", message, is_permanent=True)
    reply = await reply_to(given, ToolCall(call.actor, call.notes, pace=Pace(mark=call.mark)))
    check_status(given, reply)
    if reply.size <= limits.LIGHT_BYTES:
        return answer_in(reply, call.notes)
    answer, warnings = await aside(
        call.actor.backend, reply.size, encoded_answer, reply.in_memory()
    )
    call.notes.warnings += warnings
    return answer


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
    mark: EffectMark = field(default_factory=EffectMark)

    async def __call__(self, name: str, arguments: list[Json]) -> Json:
        return await self._call(name, lambda call: self._answer(call, name, arguments))

    @property
    def offloading(self) -> Offloading | None:
        return None if is_subprocess() else self

    async def large_call(self, name: str, arguments: bytes | str) -> RawJson:
        async def answer(call: Call) -> RawJson:
            actor = call.actor
            ids = call.id, call.definition_id, call.identity
            who = actor.executor_id, actor.cause, actor.masker, actor.root_id
            async with actor.services.heavy.calls.slot(self.identity):
                await self.mark.set()
                await self.lease.confirm()
                with lost_as_failure():
                    text, call.notes.warnings, secrets = await in_subprocess(
                        actor.backend, partial(_answer_large_call, name, arguments, who, ids)
                    )
            actor.masker.learn(*secrets)
            return text

        return await self._call(name, answer)

    async def large_result(self, result: bytes | str) -> RawJson:
        return await aside(self.actor.backend, len(result), checked_result, result)

    async def _call(self, name: str, work: Callable[[Call], Awaitable[T]]) -> T:
        call = Call(self.actor, uuid4(), self.definition_id, self.identity, mark=self.mark)
        if name in _CALLS and name != "http":  # A request sets the mark once it may go.
            await self.mark.set()
        if name != "input":
            await self.lease.confirm()
        with refusals_as_failures():
            answer = await self.lease.retry_while_held(lambda: work(call))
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
                if isinstance(input_ := await self.load_input(), RawJson):
                    return await aside(call.actor.backend, len(input_.data), field_of, input_, key)
                return only_items_field(input_, key)
            case "secret", [str(secret)]:
                return await self.read_secret(secret)
            case "progress", [dict(given)]:
                return self.report(parse_call(JobProgress, name, given).model_dump())
            case _:
                return await _carry_out(call, name, arguments)


async def _carry_out(call: Call, name: str, arguments: list[Json]) -> Json:
    match arguments:
        case [dict(given)] if name in _CALLS:
            model, answer = _CALLS[name]
            return await answer(call, parse_call(model, name, given))
        case _:
            raise Failure("invalid_arguments", f"api.{name} cannot take these arguments.")


async def _answer_large_call(
    name: str,
    arguments: bytes | str,
    who: tuple[UUID, Cause | None, Masker, UUID | None],
    ids: tuple[UUID, UUID, UUID],
    here: Subprocess,
) -> tuple[RawJson, list[str], list[str]]:
    """Return the call's answer, its warnings, and the secrets that are known after it."""
    call = Call(Actor(here.backend, here.services, *who), *ids)
    answer = await _carry_out(call, name, read_guest_json(arguments))
    return RawJson(encode(answer)), call.notes.warnings, call.actor.masker.secrets
