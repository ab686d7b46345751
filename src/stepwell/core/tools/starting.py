"""The inputs of `webhook.send` and `event.publish`."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from stepwell.core.events import EventRequest
from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.tools.base import ToolInput, content_type_in, marked_as
from stepwell.core.tools.http import file_in_body
from stepwell.core.tools.marks import FieldKind
from stepwell.core.tools.webhooks import WebhookRequest
from stepwell.core.variables.bodies import syntax_of
from stepwell.core.variables.syntax import Mention

_CHECKED_URL = tuple(WebhookRequest.model_fields["url"].metadata)


class WebhookInput(WebhookRequest, ToolInput):
    """Starts an outbound webhook, which is tried until it is delivered. It does not wait."""

    connection_need = "none"

    url: Annotated[str, *_CHECKED_URL, marked_as(FieldKind.URL)]
    headers: dict[str, Json] = {}
    url_secret: SkipJsonSchema[None] = Field(None, exclude=True)
    """Arguments may come from a model, which must not be able to name a secret and have it sent."""

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        content_type = content_type_in(self.headers) or "application/json"
        if syntax_of(content_type) != "JSON" and file_in_body(self.body, self.headers):
            raise ValueError('a webhook cannot carry a file. Send its bytes with the "http" tool.')
        return self

    def _mentions(self) -> Iterator[Mention]:
        return iter(())

    def as_request(self) -> WebhookRequest:
        """Return the webhook to deliver.

        A delivery reads its headers for `{{secrets.NAME}}`. These headers are data, so their braces
        are escaped.
        """
        headers = {
            name: None if value is None else as_text(value).replace("{", '{{"{"}}')
            for name, value in self.headers.items()
        }
        return WebhookRequest.model_validate({**self.as_written(), "headers": headers})


class EventInput(EventRequest, ToolInput):
    """Publishes a custom event."""

    connection_need = "none"
