"""How messages and errors become Temporal's payloads and failures."""

from temporalio.api.failure.v1 import Failure
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    CompositePayloadConverter,
    DataConverter,
    DefaultFailureConverter,
    DefaultPayloadConverter,
    JSONPlainPayloadConverter,
    PayloadConverter,
)
from temporalio.exceptions import ApplicationError

_JSON = PydanticJSONPlainPayloadConverter()


class _Payloads(CompositePayloadConverter):
    """Temporal's payload converter, with pydantic for JSON.

    Each workflow gets its own, and they share what pydantic has worked out about each type.
    """

    def __init__(self) -> None:
        stock = DefaultPayloadConverter.default_encoding_payload_converters
        super().__init__(
            *(_JSON if isinstance(each, JSONPlainPayloadConverter) else each for each in stock)
        )


class _Failures(DefaultFailureConverter):
    """Temporal's failure converter, which leaves out an ApplicationError's stack trace.

    Stepwell raises each of those on purpose, so the trace would only mislead.
    """

    def to_failure(
        self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        if isinstance(exception, ApplicationError):
            failure.ClearField("stack_trace")


CONVERTER = DataConverter(payload_converter_class=_Payloads, failure_converter_class=_Failures)
