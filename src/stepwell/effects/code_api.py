"""The worker's side of the `api` object. Arguments come from users' code, and may be anything."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar
from uuid import UUID, uuid4, uuid5

from pydantic import Field, ValidationError
from pydantic.alias_generators import to_camel

from stepwell.core import limits
from stepwell.core.access import Principal
from stepwell.core.definitions.base import Name
from stepwell.core.errors import Failure, Forbidden, Refusal, Unavailable
from stepwell.core.jsonvalue import Json, as_items, encode
from stepwell.core.model import Model, Time, is_input, problems_in
from stepwell.core.notes import Notes
from stepwell.core.tools.http import HttpInput
from stepwell.effects.actor import Actor
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http
from stepwell.resources.executions.starting import Start
from stepwell.resources.idempotency.store import Marker
from stepwell.resources.jobs import accepting

M = TypeVar("M", bound=Model)


class _Progress(Model):
    percent: float | None = Field(None, ge=0, le=100)
    message: str | None = None


class _JobStart(Model):
    template: Name
    input: Annotated[Json, is_input] = None
    scheduled_for: Time | None = None
    start_by: Time | None = None
    idempotency_key: str | None = None


class _MarkerCall(Model):
    operation: Literal["key", "claim", "get", "put", "release"]
    key: str = Field(min_length=1)
    value: Json = None
    ttl: float = Field(30 * 86400, gt=0, le=10 * 365 * 86400)


def user_fields(executor: Principal) -> dict[str, Json]:
    return {"id": str(executor.id), "name": executor.name, "kind": executor.kind.value}


@dataclass(frozen=True)
class CodeApi:
    actor: Actor
    identity: UUID
    """The same each time that this work is repeated or retried."""
    load_input: Callable[[], Awaitable[Json]]
    read_secret: Callable[[str], Awaitable[str]]
    report: Callable[[dict[str, Json]], None]
    template_input: Json = None

    async def __call__(self, name: str, arguments: list[Json]) -> Json:
        lease, call_id = self.actor.lease(), uuid4()
        await lease.confirm()
        return await lease.insist(lambda: self._answer(name, arguments, call_id))

    async def _answer(self, name: str, arguments: list[Json], call_id: UUID) -> Json:
        """It may be asked again with the same `call_id`, if the database was out of reach."""
        match name, arguments:
            case "input", [None]:
                return await self.load_input()
            case "input", ["templateInputs"] if self.template_input is not None:
                return self.template_input
            case "input", [str(key)]:
                return _only_items_field(await self.load_input(), key)
            case "secret", [str(secret)]:
                return await self.read_secret(secret)
            case "progress", [dict(given)]:
                return self.report(_parse(_Progress, name, given).model_dump())
            case "http", [dict(given)]:
                call = ToolCall(self.actor, Notes())
                return (await call_http(_parse(HttpInput, name, given), call))[0]
            case "start_job", [dict(given)]:
                return await self._start_job(_parse(_JobStart, name, given), call_id)
            case "idempotency", [dict(given)]:
                return await self._idempotency(_parse(_MarkerCall, name, given), call_id)
            case _:
                raise Failure("invalid_arguments", f"api.{name} cannot take these arguments.")

    async def _start_job(self, given: _JobStart, call_id: UUID) -> Json:
        actor, key = self.actor, given.idempotency_key or str(call_id)
        if len(encode(given.input)) > limits.REQUEST_BYTES:
            raise Failure(
                "invalid_arguments", "api.start_job: the input is over the limit of 25 MB."
            )
        start = Start(await actor.executor(), actor.cause, given.input, key, masker=actor.masker)
        try:
            timing = accepting.Timing(given.scheduled_for, given.start_by)
            return str((await accepting.start(actor.backend, given.template, start, timing))["id"])
        except Unavailable:
            raise
        except Refusal as refusal:
            raise Failure(
                "no_access" if isinstance(refusal, Forbidden) else refusal.code, str(refusal)
            ) from None

    async def _idempotency(self, given: _MarkerCall, call_id: UUID) -> Json:
        if given.operation == "key":
            return str(uuid5(self.identity, given.key))
        if len(encode(given.value)) > limits.MIB:
            raise Failure(
                "invalid_arguments", "api.idempotency: the value is over the limit of 1 MB."
            )
        marker, keyring, masker = (
            Marker(self.actor.definition_id, given.key),
            self.actor.backend.keyring,
            self.actor.masker,
        )
        async with self.actor.backend.db.connection() as sql:
            match given.operation:
                case "claim":
                    return await marker.claim(sql, call_id, given.ttl)
                case "get":
                    return await marker.get(sql, keyring, masker)
                case "put":
                    return await marker.put(sql, keyring, masker, given.value, given.ttl)
                case "release":
                    return await marker.release(sql)


def _parse(model: type[M], name: str, given: dict[str, Json]) -> M:
    try:
        return model.model_validate({to_camel(key): each for key, each in given.items()})
    except ValidationError as error:
        mistakes = " ".join(problem.message for problem in problems_in(error))
        raise Failure("invalid_arguments", f"api.{name}: {mistakes}") from None


def _only_items_field(input_: Json, key: str) -> Json:
    match as_items(input_):
        case [dict(item)]:
            return item.get(key)
        case [_, _, *_]:
            message = "The input has several items, so a key is ambiguous. Use api.input()[0]."
            raise Failure("invalid_arguments", message)
        case _:
            return None
