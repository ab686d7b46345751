"""`instagram.publish` makes a container, waits until Instagram has its image, and publishes it."""

import asyncio
import time
from itertools import count
from urllib.parse import quote

from pydantic import Field

from stepwell.plugin import Failure, JpegUrl, Json, ToolCall, ToolInput, backoff, call_api

_PROCESSING_SECONDS = 300


class InstagramInput(ToolInput):
    """Publishes an image on an Instagram professional account."""

    connection_need = "http"

    account_id: str = Field(pattern=r"^([0-9]+|me)$")
    """The id of the Instagram account."""
    image_url: JpegUrl = Field(pattern=r"^https?://")
    """The public address of a JPEG, or an image file."""
    caption: str | None = Field(None, max_length=2200)
    alt_text: str | None = Field(None, max_length=1000)

    async def run(self, call: ToolCall) -> Json:
        fields = {"image_url": self.image_url, "caption": self.caption, "alt_text": self.alt_text}
        container = await _create(call, f"/{self.account_id}/media", fields)
        await _wait_until_ready(call, container)
        path = f"/{self.account_id}/media_publish"
        return {"id": await _create(call, path, {"creation_id": container})}


async def _request(call: ToolCall, **arguments: Json) -> dict[str, Json]:
    """Call Instagram with no Idempotency-Key, since one key cannot stand for several requests."""
    return await call_api(call, "Instagram", with_key=False, **arguments)


async def _create(call: ToolCall, path: str, fields: dict[str, Json]) -> str:
    form = {"content-type": "application/x-www-form-urlencoded"}
    answer = await _request(call, method="POST", url=path, headers=form, body=fields)
    if not (id_ := answer.get("id")):
        raise Failure("instagram_refused", f"Instagram answered POST {path} with no id.")
    return str(id_)


async def _wait_until_ready(call: ToolCall, container: str) -> None:
    url = f"/{quote(container, safe='')}"
    deadline = time.monotonic() + _PROCESSING_SECONDS
    for tries in count(1):
        answer = await _request(call, url=url, query={"fields": "status_code,status"})
        if (status := answer.get("status_code")) == "FINISHED":
            return
        if status != "IN_PROGRESS" or time.monotonic() > deadline:
            message = f"Instagram did not take the image: {answer.get('status') or status}"
            raise Failure("instagram_refused", message, output=[answer])
        await asyncio.sleep(backoff(tries, 0.5, 60, 8))
