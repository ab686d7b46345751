"""The base classes of the generated records in `records.py`."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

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
