"""Types for the fields of a connection."""

import ssl
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from stepwell.core.base_definition import NAME_PATTERN, check_name
from stepwell.core.tools.marks import MARKER, FieldKind


def _check_certificate(pem: str) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise ValueError("this must be a certificate in PEM form.") from None
    return pem


Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9.-]+$|^[0-9a-fA-F:]+$", max_length=253)]
Certificate = Annotated[
    str,
    Field(min_length=1),
    AfterValidator(_check_certificate),
    WithJsonSchema({"type": "string", "minLength": 1, "format": "pem"}),
]
SecretName = Annotated[
    str,
    AfterValidator(check_name),
    WithJsonSchema({"type": "string", "pattern": NAME_PATTERN, MARKER: FieldKind.SECRET.value}),
]
