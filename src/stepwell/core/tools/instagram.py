"""The input of `instagram.publish`."""

from typing import Annotated

from pydantic import Field

from stepwell.core.tools.base import ToolInput, marked_as
from stepwell.core.tools.marks import FieldKind


class InstagramInput(ToolInput):
    """Publishes an image on an Instagram professional account."""

    connection_need = "http"

    account_id: str = Field(pattern=r"^([0-9]+|me)$")
    """The id of the Instagram account."""
    image_url: Annotated[str, marked_as(FieldKind.JPEG_URL)] = Field(pattern=r"^https?://")
    """The public address of a JPEG, or an image file."""
    caption: str | None = Field(None, max_length=2200)
    alt_text: str | None = Field(None, max_length=1000)
