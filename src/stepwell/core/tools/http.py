"""The input of the `http` tool."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import ToolInput

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


class HttpInput(ToolInput):
    url_keys = ("url",)

    url: str
    method: Method = "GET"
    query: dict[str, Json] = {}
    """Added to the URL's own query. A list repeats its key, and null leaves it out."""
    headers: dict[str, Json] = {}
    body: Json = None
    """Text is sent as it is. Anything else is JSON, or a form if Content-Type says so."""
    timeout: float = Field(30, gt=0, le=3600)
    """Seconds for the whole exchange."""
    fail_on_error: bool = True
    """Whether a status of 400 or more fails the step."""
    follow_redirects: bool = True
