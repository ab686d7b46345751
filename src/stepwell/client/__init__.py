"""The Python client, which talks to a Stepwell server over HTTP. docs/clients.md is the guide."""

from stepwell.client.errors import (
    ApiError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    StepwellError,
    Throttled,
    Unauthenticated,
    Unavailable,
    Unreachable,
)
from stepwell.client.records import Delivery, Event, Incident, Job, Run
from stepwell.client.typed import AsyncStepwell, Stepwell
from stepwell.core.errors import SetupError
from stepwell.core.status import Status

__all__ = [
    "ApiError", "AsyncStepwell", "Conflict", "Delivery", "Event", "Forbidden", "Incident",
    "Invalid", "Job", "NotFound", "Run", "SetupError", "Status", "Stepwell", "StepwellError",
    "Throttled", "Unauthenticated", "Unavailable", "Unreachable",
]  # fmt: skip
