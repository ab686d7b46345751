"""Converting protobuf messages to and from the HTTP API's models, matching fields by name."""

from datetime import datetime
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import ValidationError

from stepwell.core.documents.bodies import MOST_VALUES, read_values
from stepwell.core.errors import Invalid, Malformed, TooLarge
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, problems_in
from stepwell.core.view import View, pieces_of
from stepwell.resources.backend import Backend

M = TypeVar("M", bound=Model)

_JSON = "_json"


async def fields_in(
    backend: Backend, sender: str, data: bytes, message: Message
) -> dict[str, Json]:
    """Parse a request into the JSON that would say the same over HTTP."""
    try:
        message.ParseFromString(data)
    except DecodeError:
        raise Malformed(f"The request is not a {message.DESCRIPTOR.full_name}.") from None
    given = dict(message.ListFields())
    texts = {field.name: given[field] for field in given if field.name.endswith(_JSON)}
    values = await backend.subprocesses.call(read_values, texts, key=sender, size=len(data))
    return {
        field.json_name.removesuffix("Json"): (
            values[field.name] if field.name in values else _read(field, value)
        )
        for field, value in given.items()
    }


def _read(field: FieldDescriptor, value: Any) -> Json:
    if isinstance(value, Timestamp):
        try:
            return value.ToJsonString()
        except ValueError as error:
            raise Malformed(f'"{field.name}" is not a valid time: {error}.') from None
    if field.is_repeated and len(value) > MOST_VALUES:
        raise TooLarge(f'"{field.name}" is over the limit of {MOST_VALUES:,} values.')
    return list(value) if field.is_repeated else value


def validated(model: type[M], fields: dict[str, Json]) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = problems_in(error)
        raise Invalid(" ".join(each.message for each in problems), problems) from None


def fill(message: Message, view: View) -> Message:
    """Set each field of a message from the view's field of the same name, and return it."""
    for field in message.DESCRIPTOR.fields:
        value, place = getattr(view, field.name.removesuffix(_JSON)), getattr(message, field.name)
        if field.name.endswith(_JSON):
            setattr(message, field.name, b"".join(pieces_of(value)))
        elif isinstance(value, dict):
            for key, each in value.items():
                fill(place[_scalar(key)], each)
        elif field.is_repeated and field.message_type:
            for each in value:
                fill(place.add(), each)
        elif field.is_repeated:
            place.extend(map(_scalar, value))
        elif isinstance(value, View):
            fill(place, value)
        elif isinstance(value, datetime):
            place.FromDatetime(value)
        elif value is not None:
            setattr(message, field.name, _scalar(value))
    return message


def _scalar(value: object) -> object:
    if isinstance(value, int | float):
        return value
    # An error may quote half of a surrogate pair, which a protobuf string cannot hold.
    return str(value).encode("utf-8", "backslashreplace").decode()
