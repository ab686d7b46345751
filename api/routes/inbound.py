"""The route of automations' inbound addresses.

It takes a hook's key or a provider's signature, and not an API key.
"""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from stepwell.adapters.blobs import one_chunk
from stepwell.api.auth import HOOKS
from stepwell.api.bodies import read_body
from stepwell.api.parameters import Services, Wait
from stepwell.api.responses import answer
from stepwell.core import cause, limits
from stepwell.core.cause import Cause
from stepwell.core.errors import Malformed, Purged, TooLarge, Unauthenticated
from stepwell.core.jsonvalue import Json, decode, encode
from stepwell.core.status import Status
from stepwell.core.together import off_the_loop
from stepwell.core.triggers import pipeline
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import Dropped
from stepwell.resources.change import changing
from stepwell.resources.hooks.answering import Receipt, receipt_for
from stepwell.resources.hooks.inbox import KEY_HEADER, Inbox
from stepwell.resources.hooks.receiving import receive_from_app
from stepwell.resources.hooks.uploads import Uploads

router = APIRouter(tags=["Inbound triggers"])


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
    if app := inbox.trigger.app:
        reply = await _from_app(inbox, app, request, caused_by.shown_as("app"))
        return Response(encode(reply), media_type="application/json")
    try:
        inbox.check_key(request.headers.get(KEY_HEADER, ""))
    except Unauthenticated:
        await inbox.note(Dropped("signature", f"{KEY_HEADER} is missing or wrong."))
        raise
    caused_by = caused_by if caused_by.id else replace(caused_by, type="hook")
    key = request.headers.get("idempotency-key") or None
    uploads = Uploads(inbox, caused_by, key)
    input_ = await _input_in(request, uploads)
    try:
        async with changing(backend) as change:
            run = (await inbox.start(change, input_, caused_by, key)).row
            await uploads.hand_to(change.sql, run)
    except Purged as first:
        return _answer(Receipt(id=first.id, status=Status(first.status)), wait)
    return _answer(await receipt_for(backend, run, wait), wait)


def _answer(receipt: Receipt, wait: float) -> Response:
    if not wait or not receipt.status.is_terminal:
        return answer(receipt, 202)
    return answer(receipt, 200 if receipt.status is Status.FINISHED else 500)


async def _from_app(inbox: Inbox, trigger: AppSource, request: Request, caused_by: Cause) -> Json:
    try:
        raw = await read_body(request)
    except TooLarge as refusal:
        await inbox.note(Dropped("body", str(refusal)))
        return {"runs": []}
    return await receive_from_app(inbox, trigger, dict(request.headers), raw, caused_by)


async def _input_in(request: Request, uploads: Uploads) -> Json:
    raw = await read_body(request)
    content_type = request.headers.get("content-type", "").lower()
    try:
        if content_type.startswith("multipart/form-data"):
            return await _multipart(request, raw, uploads)
        value = await off_the_loop(lambda: _parse(content_type, raw), len(raw))
    except (ValueError, MultiPartException) as error:
        raise Malformed(f"The body cannot be read: {error}.") from None
    return value if isinstance(value, dict | list) else {"body": value}


def _parse(content_type: str, raw: bytes) -> Json:
    if not raw.strip():
        return {}
    if pipeline.is_form(content_type, raw):
        return pipeline.parse_form(raw)
    if "json" in content_type or pipeline.looks_like_json(raw):
        try:
            return decode(raw)
        except ValueError:
            # Browsers send JSON as plain text, but plain text may also just begin with a bracket.
            if not content_type.startswith("text/plain"):
                raise
    return raw.decode("utf-8-sig")


async def _multipart(request: Request, raw: bytes, uploads: Uploads) -> Json:
    async def value_of(part: str | UploadFile) -> Json:
        if isinstance(part, str):
            return part
        name = part.filename or ""
        content = await part.read()
        return await uploads.keep(name, content, part.content_type)

    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary", b"")
    if b"--%b--" % boundary not in raw:
        raise ValueError("it ends before its closing boundary")
    form = await MultiPartParser(
        request.headers, one_chunk(raw), max_files=100, max_part_size=limits.REQUEST_BYTES
    ).parse()
    try:
        return pipeline.fields_of(
            [(name, await value_of(part)) for name, part in form.multi_items()]
        )
    finally:
        await form.close()
