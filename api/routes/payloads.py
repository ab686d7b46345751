"""The route that gives a record's large values, in pages or whole."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from stepwell.api.bodies import router_for
from stepwell.api.downloads import headers_for
from stepwell.api.parameters import Caller, Services
from stepwell.api.payloads import PayloadAddress, whole_record
from stepwell.api.responses import answer, answer_start
from stepwell.resources.backend import Backend
from stepwell.resources.executions.reading import ExecutionView
from stepwell.resources.payloads.paging import PayloadPage

router = router_for("Payloads")

Select = Annotated[
    str,
    Query(
        max_length=4000,
        description="A field such as `input` or `steps/ID/output`, and then any keys and indexes.",
    ),
]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="Items, keys or characters to skip.")]
Limit = Annotated[int | None, Query(ge=1, description="Left out, as many as fit into a page.")]
Whole = Annotated[bool, Query(description="Download all of the value, in place of a page.")]
WholeRecord = Annotated[bool, Query(description="Omit no value, however large the record gets.")]


def answer_record(
    backend: Backend, record: ExecutionView, *, whole: bool, is_start: bool = False
) -> Response:
    """Answer with a run or a job as `answer` and `answer_start` do, or with all of its values."""
    bounded = answer_start(record) if is_start else answer(record)
    if not whole:
        return bounded
    chunks = whole_record(backend, record)
    return StreamingResponse(chunks, bounded.status_code, media_type="application/json")


def _add_route(collection: str, noun: str) -> None:
    @router.get(
        f"/{collection}/{{id}}/payload", response_model=PayloadPage, name=f"get_{noun}_payload"
    )
    async def get_payload(
        backend: Services,
        caller: Caller,
        id: UUID,
        select: Select,
        offset: Offset = 0,
        limit: Limit = None,
        whole: Whole = False,
    ) -> Response:
        """Get a page of a value that the record holds, however large that is."""
        address = PayloadAddress(collection, id, select)
        if not whole:
            return answer(await address.page(backend, caller, offset, limit))
        document = await address.open(backend, caller)
        await document.read(0, 1)  # File storage that is down is noticed before the answer begins.
        headers = headers_for(f"{noun}-{id}.json", "application/json", document.size)
        return StreamingResponse(document.chunks(), headers=headers)


_add_route("runs", "run")
_add_route("jobs", "job")
_add_route("event-history", "event")
_add_route("webhooks", "webhook")
