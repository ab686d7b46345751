"""Events: their types, and what a client may publish."""

import re
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator

from stepwell.core import limits
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import Model, may_be_raw
from stepwell.core.phrases import nearest

ENVELOPE = ("type", "metadata", "message")


class PlatformEvent(StrEnum):
    STORAGE_CREATED = "STORAGE_CREATED"
    STORAGE_SYNCHRONIZED = "STORAGE_SYNCHRONIZED"
    STORAGE_UPDATED = "STORAGE_UPDATED"
    STORAGE_DELETED = "STORAGE_DELETED"
    STORAGE_RESTORED = "STORAGE_RESTORED"
    PROJECT_FILE_CREATED = "PROJECT_FILE_CREATED"
    PROJECT_FILE_UPDATED = "PROJECT_FILE_UPDATED"
    PROJECT_FILE_DELETED = "PROJECT_FILE_DELETED"
    USER_CREATED = "USER_CREATED"
    USER_UPDATED = "USER_UPDATED"
    USER_DELETED = "USER_DELETED"
    USER_RESTORED = "USER_RESTORED"
    SERVICE_ACCOUNT_CREATED = "SERVICE_ACCOUNT_CREATED"
    SERVICE_ACCOUNT_UPDATED = "SERVICE_ACCOUNT_UPDATED"
    SERVICE_ACCOUNT_DELETED = "SERVICE_ACCOUNT_DELETED"
    SERVICE_ACCOUNT_RESTORED = "SERVICE_ACCOUNT_RESTORED"
    API_KEY_CREATED = "API_KEY_CREATED"
    API_KEY_REVOKED = "API_KEY_REVOKED"
    JOB_FINISHED = "JOB_FINISHED"
    JOB_ERROR = "JOB_ERROR"
    JOB_CANCELLED = "JOB_CANCELLED"
    JOB_EXPIRED = "JOB_EXPIRED"
    RUN_ERROR = "RUN_ERROR"
    INCIDENT_OPENED = "INCIDENT_OPENED"
    INCIDENT_RESOLVED = "INCIDENT_RESOLVED"


FAILURE_EVENTS = (PlatformEvent.RUN_ERROR, PlatformEvent.JOB_ERROR, PlatformEvent.JOB_EXPIRED)


def is_custom(type_: str) -> bool:
    return type_.startswith("CUSTOM_")


def _check_custom(type_: str) -> str:
    if not re.fullmatch(r"CUSTOM_[A-Za-z0-9_.-]{1,93}", type_):
        raise ValueError(
            'only types such as "CUSTOM_ORDER_PAID" can be published: CUSTOM_ and then a name.'
        )
    return type_


def _check_any(type_: str) -> str:
    if type_ in list(PlatformEvent):
        return type_
    if is_custom(type_):
        return _check_custom(type_)
    guess = nearest(type_, PlatformEvent) or f"CUSTOM_{type_[:80]}"
    raise ValueError(f'unknown event type "{type_[:80]}". Did you mean "{guess}"?')


def check_metadata(metadata: dict[str, Json]) -> dict[str, Json]:
    if len(metadata) > limits.METADATA_KEYS or len(encode(metadata)) > limits.METADATA_BYTES:
        raise ValueError(
            f'"metadata" is over the limit of {limits.METADATA_KEYS} keys '
            f"or {limits.METADATA_BYTES >> 10} KiB."
        )
    return metadata


EventType = Annotated[str, AfterValidator(_check_any)]
Metadata = Annotated[dict[str, Json], AfterValidator(check_metadata)]


class EventRequest(Model):
    type: Annotated[str, AfterValidator(_check_custom)]
    message: Annotated[Json, may_be_raw] = {}
    metadata: Metadata = {}
    """A few small, searchable values, for routing and correlation."""
