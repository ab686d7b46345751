"""Converting protobuf messages to and from the HTTP API's models, matching fields by name."""

from datetime import datetime
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import ValidationError

from stepwell.core.errors import Invalid, Malformed
from stepwell.core.jsonvalue import Json, decode
from stepwell.core.model import Model, problems_in
from stepwell.core.view import View, pieces_of

M = TypeVar("M", bound=Model)

_JSON = "_json"


def fields_in(data: bytes, message: Message) -> dict[str, Json]:
    """Parse a request into the JSON that would say the same over HTTP."""
    try:
        message.ParseFromString(data)
    except DecodeError:
        raise Malformed(f"The request is not a {message.DESCRIPTOR.full_name}.") from None
    return {
        field.json_name.removesuffix("Json"): _read(field, value)
        for field, value in message.ListFields()
    }


def _read(field: FieldDescriptor, value: Any) -> Json:
    try:
        if field.name.endswith(_JSON):
            return decode(value)
        if isinstance(value, Timestamp):
            return value.ToJsonString()
    except ValueError as error:
        expected = "a valid time" if isinstance(value, Timestamp) else "valid JSON"
        raise Malformed(f'"{field.name}" is not {expected}: {error}.') from None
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
