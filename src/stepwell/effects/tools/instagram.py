"""`instagram.publish`: make a container, wait until Instagram has fetched the image, publish it."""

import asyncio
import time
from dataclasses import replace
from itertools import count
from urllib.parse import quote

from stepwell.core.backoff import backoff
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.http import HttpInput
from stepwell.core.tools.instagram import InstagramInput
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_provider

_PROCESSING_SECONDS = 300


async def publish_on_instagram(given: InstagramInput, call: ToolCall) -> list[Json]:
    call = replace(call, idempotency_key=None)  # One key cannot stand for three requests.
    fields = {"image_url": given.image_url, "caption": given.caption, "alt_text": given.alt_text}
    container = await _create(f"/{given.account_id}/media", fields, call)
    await _until_ready(container, call)
    media = await _create(f"/{given.account_id}/media_publish", {"creation_id": container}, call)
    return [{"id": media}]


async def _create(path: str, fields: dict[str, Json], call: ToolCall) -> str:
    form = {"content-type": "application/x-www-form-urlencoded"}
    request = HttpInput(url=path, method="POST", headers=form, body=fields)
    if not (id_ := (await call_provider("Instagram", request, call)).get("id")):
        raise Failure("instagram_refused", f"Instagram answered POST {path} with no id.")
    return str(id_)


async def _until_ready(container: str, call: ToolCall) -> None:
    request = HttpInput(url=f"/{quote(container, safe='')}", query={"fields": "status_code,status"})
    deadline = time.monotonic() + _PROCESSING_SECONDS
    for tries in count(1):
        answer = await call_provider("Instagram", request, call)
        if (status := answer.get("status_code")) == "FINISHED":
            return
        if status != "IN_PROGRESS" or time.monotonic() > deadline:
            message = f"Instagram did not take the image: {answer.get('status') or status}"
            raise Failure("instagram_refused", message, output=[answer])
        await asyncio.sleep(backoff(tries, 0.5, 60, 8))
