"""How messages become Temporal's payloads."""

from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    CompositePayloadConverter,
    DataConverter,
    DefaultPayloadConverter,
    JSONPlainPayloadConverter,
)

_JSON = PydanticJSONPlainPayloadConverter()


class _Payloads(CompositePayloadConverter):
    """Each workflow gets its own. They share what pydantic has worked out about each type."""

    def __init__(self) -> None:
        stock = DefaultPayloadConverter.default_encoding_payload_converters
        super().__init__(
            *(_JSON if isinstance(each, JSONPlainPayloadConverter) else each for each in stock)
        )


CONVERTER = DataConverter(payload_converter_class=_Payloads)
