"""The input of `slack.post`."""

from typing import Annotated

from pydantic import Field

from stepwell.core.tools.base import ToolInput, marked_as
from stepwell.core.tools.marks import FieldKind


class SlackInput(ToolInput):
    """Posts a message to a Slack channel."""

    connection_need = "http"

    channel: str = Field(min_length=1)
    """The id or the name of a channel, or the id of a user."""
    text: Annotated[str, marked_as(FieldKind.SLACK)] = Field(min_length=1, max_length=40_000)
    """In Slack's mrkdwn. From a variable or a model, `<…>` is text, and no mention or link."""
    thread_ts: str | None = None
    """The `ts` of the message to reply to."""
