"""The base classes of the generated records in `records.py`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, PrivateAttr, TypeAdapter
from pydantic.alias_generators import to_camel

from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status


class Record(BaseModel):
    """A record ignores the fields that it does not know, so that a newer server can add some."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


class Identified(Record):
    """A record that a method takes in place of its id."""

    id: str


class Tracked(Identified):
    """A record of something that is started, and can be watched until it ends."""

    status: Status


@dataclass
class _Download:
    """The way to an omitted value, and the value once it has come. Neither tells records apart."""

    read: Callable[[str], Json] | None = field(default=None, compare=False)
    value: Json = field(default=None, compare=False)


class Downloadable(Record):
    """A description of a value that is not inline. It is validated with a function that gets it."""

    url: str
    _download: _Download = PrivateAttr(default_factory=_Download)

    def model_post_init(self, context: Any, /) -> None:
        # Unlike a bound method, a closure lets the record be copied without its session.
        self._download.read = context and (lambda url: context(url))

    def _value(self) -> Json:
        download = self._download
        if download.value is None:
            if download.read is None:
                raise LookupError(f"The value is omitted. Get it with payloads.read({self.url!r}).")
            download.value = download.read(self.url)
        return download.value


@cache
def _reader(record: type[Record], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(record.model_fields[name].rebuild_annotation())


class Omitting(Record):
    """A record that downloads a field which the server has omitted, when that is first read."""

    if not TYPE_CHECKING:  # Type checkers would else allow any attribute.

        def __getattribute__(self, name):
            fields = object.__getattribute__(self, "__dict__")
            if omitted := fields.get("omitted", {}).get(name):
                return _reader(type(self), name).validate_python(omitted._value())
            return object.__getattribute__(self, name)
