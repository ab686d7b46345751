"""Routes that read, write, import and export the rows of a database."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, Literal, TypeVar

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from stepwell.api.bodies import router_for, stream_of
from stepwell.api.downloads import headers_for
from stepwell.api.parameters import Caller, Services
from stepwell.api.responses import answer
from stepwell.core import limits
from stepwell.core.base_definition import Name
from stepwell.core.databases.csv_fields import DecimalMark
from stepwell.core.databases.csv_reader import CSV_BYTES, CsvOptions
from stepwell.core.databases.ordering import ROWS
from stepwell.core.databases.requests import Delete, Insert, Read, Update, Upsert
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json, decode
from stepwell.core.model import Model, problems_in
from stepwell.core.notes import Notes
from stepwell.core.view import Encoded
from stepwell.resources.databases import exchanging, service, writing
from stepwell.resources.databases.exchanging import Imported
from stepwell.resources.databases.service import RowPage
from stepwell.resources.databases.writing import Written

router = router_for("Databases")

M = TypeVar("M", bound=Model)
Match = Annotated[str, Query(description="A JSON list of rules: {column, op, value}.")]

_ROWS = "/databases/{name}/rows"


def _with_match(model: type[M], match: str, **others: Json) -> M:
    try:
        return model.model_validate({"match": decode(match), **others})
    except ValidationError as error:
        raise Invalid(" ".join(problem.message for problem in problems_in(error))) from None
    except ValueError as error:
        raise Invalid(f'"match" is not valid JSON: {error}.') from None


async def _answer_rows(page: RowPage | Written, status: int = 200) -> Response:
    items = Encoded((await service.json_of(page.items),))
    return answer(page.model_copy(update={"items": items}), status)


@router.get(_ROWS, response_model=RowPage)
async def read_rows(
    backend: Services,
    caller: Caller,
    name: Name,
    match: Match = "[]",
    order_by: Annotated[list[str] | None, Query(alias="orderBy")] = None,
    limit: Annotated[int, Query(ge=1, le=ROWS)] = ROWS,
    cursor: str | None = None,
) -> Response:
    request = _with_match(Read, match, orderBy=order_by or [], limit=limit, cursor=cursor)
    return await _answer_rows(await service.read(backend, caller, name, request, Notes()))


@router.post(_ROWS, response_model=Written, status_code=201)
async def insert_rows(backend: Services, caller: Caller, name: Name, body: Insert) -> Response:
    """Insert rows, all or nothing."""
    return await _answer_rows(await writing.write(backend, caller, name, body), 201)


@router.put(_ROWS, response_model=Written)
async def upsert_rows(backend: Services, caller: Caller, name: Name, body: Upsert) -> Response:
    """Insert or update rows, all or nothing. An existing row keeps the cells that are not given."""
    return await _answer_rows(await writing.write(backend, caller, name, body))


@router.patch(_ROWS, response_model=Written)
async def update_rows(backend: Services, caller: Caller, name: Name, body: Update) -> Response:
    return await _answer_rows(await writing.write(backend, caller, name, body))


@router.delete(_ROWS, response_model=Written)
async def delete_rows(backend: Services, caller: Caller, name: Name, match: Match) -> Response:
    return await _answer_rows(
        await writing.write(backend, caller, name, _with_match(Delete, match))
    )


@router.post("/databases/{name}/import", response_model=Imported)
async def import_rows(
    backend: Services,
    caller: Caller,
    request: Request,
    name: Name,
    mode: Literal["insert", "upsert"] = "insert",
    key: Annotated[list[str] | None, Query(description="The columns to upsert on.")] = None,
    encoding: Annotated[str, Query(pattern=r"^[\w-]{1,40}$")] = CsvOptions.encoding,
    decimal_mark: Annotated[DecimalMark | None, Query(alias="decimalMark")] = None,
    date_format: Annotated[str | None, Query(alias="dateFormat", max_length=100)] = None,
) -> Response:
    """Import rows, all or nothing. The body is a CSV file with a header."""
    options = CsvOptions(encoding, decimal_mark, date_format)
    upsert_on = key or ([] if mode == "upsert" else None)
    content = stream_of(request, CSV_BYTES)
    return answer(await exchanging.import_csv(backend, caller, name, content, options, upsert_on))


@router.get("/databases/{name}/export", response_class=StreamingResponse)
async def export_rows(backend: Services, caller: Caller, name: Name) -> Response:
    """Export every row, as CSV that is safe to open in a spreadsheet."""
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(TemporaryFile())
        await exchanging.export_csv(backend, caller, name, file)
        unless_sent.pop_all()

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, limits.MIB), b"")

    headers = headers_for(f"{name}.csv", "text/csv; charset=utf-8", file.tell())
    return StreamingResponse(chunks(), headers=headers)
