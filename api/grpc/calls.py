"""A gRPC call: identifying its caller, and turning a refusal into a status."""

from collections.abc import Mapping
from dataclasses import dataclass

from grpc import StatusCode

from stepwell.adapters.intake import Admission
from stepwell.core import errors
from stepwell.core.access import Principal
from stepwell.core.cause import REQUEST_CAUSE
from stepwell.core.errors import Refusal, Throttled
from stepwell.core.jsonvalue import Json
from stepwell.resources.api_keys import service as api_keys
from stepwell.resources.backend import Backend
from stepwell.resources.executions.starting import Start

STATUSES: dict[type[Refusal], StatusCode] = {
    errors.Malformed: StatusCode.INVALID_ARGUMENT,
    errors.Invalid: StatusCode.INVALID_ARGUMENT,
    errors.Unauthenticated: StatusCode.UNAUTHENTICATED,
    errors.Forbidden: StatusCode.PERMISSION_DENIED,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.Conflict: StatusCode.FAILED_PRECONDITION,
    errors.Purged: StatusCode.FAILED_PRECONDITION,
    errors.TooLarge: StatusCode.RESOURCE_EXHAUSTED,
    errors.OutOfRange: StatusCode.OUT_OF_RANGE,
    Throttled: StatusCode.RESOURCE_EXHAUSTED,
    errors.Unavailable: StatusCode.UNAVAILABLE,
}

_KEY_CHARACTERS = 1024
_DETAIL_BYTES = 2000
"""The detail travels percent-encoded in a trailer, and clients drop trailers of over 8 KiB."""


@dataclass(frozen=True)
class Call:
    backend: Backend
    caller: Principal
    metadata: Mapping[str, str]
    fields: dict[str, Json]
    admission: Admission

    def start(self, input_: Json) -> Start:
        key = self.metadata.get("idempotency-key", "")
        if len(key) > _KEY_CHARACTERS:
            raise errors.Invalid(
                f'"Idempotency-Key" should have at most {_KEY_CHARACTERS} characters.'
            )
        return Start(self.caller, REQUEST_CAUSE.get(), input_, key or None, is_by_hand=True)


async def identify(
    backend: Backend, metadata: Mapping[str, str], *, is_counted: bool = True
) -> Principal:
    scheme, _, key = metadata.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise errors.Unauthenticated('Send an API key in the metadata "authorization: Bearer KEY".')
    return await api_keys.authenticate(backend.db, key.strip(), is_counted=is_counted)


def status_of(refusal: Refusal) -> tuple[StatusCode, str, tuple[tuple[str, str], ...]]:
    """Return the code, the details and the trailing metadata that tell of a refusal."""
    detail = str(refusal).encode("utf-8", "backslashreplace")[:_DETAIL_BYTES]
    trailers = [("stepwell-code", refusal.code)]
    if isinstance(refusal, Throttled):
        trailers.append(("stepwell-retry-after", str(refusal.seconds)))
        trailers.append(("grpc-retry-pushback-ms", str(refusal.seconds * 1000)))
    code = next(code for kind, code in STATUSES.items() if isinstance(refusal, kind))
    return code, detail.decode("utf-8", "ignore"), tuple(trailers)
