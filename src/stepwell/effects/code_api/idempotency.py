"""The worker's side of `api.idempotency`."""

from typing import Literal
from uuid import uuid5

from pydantic import Field

from stepwell.core import limits
from stepwell.core.errors import TooLarge
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import Model
from stepwell.effects.code_api.call import Call
from stepwell.resources.idempotency.store import Marker


class MarkerCall(Model):
    operation: Literal["key", "claim", "get", "put", "release"]
    key: str = Field(min_length=1)
    value: Json = None
    ttl: float = Field(30 * 86400, gt=0, le=10 * 365 * 86400)


async def use_marker(call: Call, given: MarkerCall) -> Json:
    if given.operation == "key":
        return str(uuid5(call.identity, given.key))
    if len(encode(given.value)) > limits.MIB:
        raise TooLarge("The value is over the limit of 1 MB.")
    backend = call.actor.backend
    masker = call.actor.masker
    marker = Marker(call.definition_id, given.key)
    async with backend.db.connection() as sql:
        match given.operation:
            case "claim":
                return await marker.claim(sql, call.id, given.ttl)
            case "get":
                return await marker.get(sql, backend.keyring, masker)
            case "put":
                return await marker.put(sql, backend.keyring, masker, given.value, given.ttl)
            case "release":
                return await marker.release(sql)
