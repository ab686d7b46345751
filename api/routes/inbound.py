"""The route of automations' inbound addresses.

It takes a hook's key or a provider's signature, and not an API key.
"""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from stepwell.adapters.intake import Admission
from stepwell.api.auth import HOOKS
from stepwell.api.bodies import admission_for, read_body
from stepwell.api.parameters import Services, Wait
from stepwell.api.responses import answer
from stepwell.core import cause, limits
from stepwell.core.cause import Cause
from stepwell.core.documents.bodies import fields_of, read_webhook
from stepwell.core.errors import Malformed, Purged, TooLarge, Unauthenticated
from stepwell.core.jsonvalue import Json, encode, raw_if_large
from stepwell.core.status import Status
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import Dropped
from stepwell.resources.change import Followup, changing
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.executions.starting import Accepted
from stepwell.resources.hooks.answering import Receipt, receipt_for
from stepwell.resources.hooks.inbox import KEY_HEADER, Inbox
from stepwell.resources.hooks.receiving import receive_from_app
from stepwell.resources.hooks.uploads import Uploads

router = APIRouter(tags=["Inbound triggers"])

_PIECE_BYTES = 32 * 1024


@router.post(
    f"{HOOKS}{{address}}",
    response_model=Receipt,
    status_code=202,
    responses={500: {"model": Receipt, "description": "The run that was waited for has failed"}},
)
async def receive_delivery(
    backend: Services,
    request: Request,
    address: Annotated[str, Path(pattern=r"^\w+$")],
    wait: Wait = 0,
) -> Response:
    """Receive a delivery for an automation.

    A webhook trigger answers with its run. An app trigger answers 200, also for a drop.
    """
    inbox = await Inbox.at(backend, address)
    caused_by = Cause.from_header(request.headers.get(cause.HEADER))
    async with admission_for(request, str(inbox.stored.id)) as admission:
        if app := inbox.trigger.app:
            reply = await _from_app(inbox, app, request, admission, caused_by.shown_as("app"))
            return Response(encode(reply), media_type="application/json")
        try:
            accepted, followups = await _from_webhook(inbox, request, admission, caused_by)
        except Purged as first:
            return _answer(Receipt(id=first.id, status=Status(first.status)), wait)
    return _answer(await receipt_for(backend, accepted, followups, wait), wait)


async def _from_webhook(
    inbox: Inbox, request: Request, admission: Admission, caused_by: Cause
) -> tuple[Accepted[RunRow], list[Followup]]:
    """Accept the delivery's run, and return it with what must follow, such as its workflow."""
    try:
        inbox.check_key(request.headers.get(KEY_HEADER, ""))
    except Unauthenticated:
        await inbox.note(Dropped("signature", f"{KEY_HEADER} is missing or wrong."))
        raise
    caused_by = caused_by if caused_by.id else replace(caused_by, type="hook")
    key = request.headers.get("idempotency-key") or None
    uploads = Uploads(inbox, caused_by, key)
    input_ = await _input_in(request, admission, uploads)
    followups: list[Followup] = []
    async with changing(inbox.backend, followups) as change:
        accepted = await inbox.start(change, input_, caused_by, key)
        await uploads.hand_to(change.sql, accepted.row)
    return accepted, followups


def _answer(receipt: Receipt, wait: float) -> Response:
    if not wait or not receipt.status.is_terminal:
        return answer(receipt, 202)
    return answer(receipt, 200 if receipt.status is Status.FINISHED else 500)


async def _from_app(
    inbox: Inbox, trigger: AppSource, request: Request, admission: Admission, caused_by: Cause
) -> Json:
    try:
        raw = await read_body(request, admission)
    except TooLarge as refusal:
        await inbox.note(Dropped("body", str(refusal)))
        return {"runs": []}
    return await receive_from_app(inbox, trigger, dict(request.headers), raw, caused_by)


async def _input_in(request: Request, admission: Admission, uploads: Uploads) -> Json:
    raw = await read_body(request, admission)
    content_type = request.headers.get("content-type", "").lower()
    try:
        if content_type.startswith("multipart/form-data"):
            return await _multipart(request, raw, uploads)
        return await uploads.inbox.backend.subprocesses.call(
            read_webhook, content_type, raw, key=admission.sender, size=len(raw)
        )
    except (ValueError, MultiPartException) as error:
        raise Malformed(f"The body cannot be read: {error}.") from None


async def _multipart(request: Request, raw: bytes, uploads: Uploads) -> Json:
    async def value_of(part: str | UploadFile) -> Json:
        if isinstance(part, str):
            return part
        name = part.filename or ""
        content = await part.read()
        return await uploads.keep(name, content, part.content_type)

    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary", b"")
    if raw.rfind(b"--%b--" % boundary) < 0:
        raise ValueError("it ends before its closing boundary")
    form = await MultiPartParser(
        request.headers, _in_turns(raw), max_files=100, max_part_size=limits.REQUEST_BYTES
    ).parse()
    try:
        fields = fields_of([(name, await value_of(part)) for name, part in form.multi_items()])
    finally:
        await form.close()
    return raw_if_large(fields)


async def _in_turns(raw: bytes) -> AsyncGenerator[bytes, None]:
    """Yield a body in pieces, and let other requests go on between them."""
    for start in range(0, len(raw), _PIECE_BYTES):
        yield raw[start : start + _PIECE_BYTES]
        await asyncio.sleep(0)
