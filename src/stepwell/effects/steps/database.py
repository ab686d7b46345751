"""The effect of the `database` step: reading or writing a database's rows."""

from functools import partial

from stepwell.core import limits
from stepwell.core.databases.cells import is_blank
from stepwell.core.databases.definition import Database
from stepwell.core.databases.requests import Delete, Extent, Insert, Read, Update, Upsert, Write
from stepwell.core.errors import Failure, Invalid
from stepwell.core.jsonvalue import (
    EncodedItems,
    Json,
    as_items,
    describe,
    output_too_large,
    rough_size,
)
from stepwell.core.steps.base import Result
from stepwell.core.steps.database import DatabaseStep
from stepwell.core.together import off_the_loop
from stepwell.core.variables.gaps import Lack, gap_of
from stepwell.core.variables.strictly import has_gap
from stepwell.db.transactions import kept_alive
from stepwell.effects.files import file_user
from stepwell.effects.steps.call import StepCall
from stepwell.resources.change import Change
from stepwell.resources.databases import service
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.service import Row
from stepwell.resources.databases.writing import Writer

_READ_LESS = 'Narrow "match", or read a page at a time with "cursor".'
_RETURN_NONE = (
    'The write was rolled back. Give the step "returning: false", so that it gives no rows.'
)


async def perform(step: DatabaseStep, call: StepCall) -> Result:
    request = await call.actor.governor.compute(partial(step.request, call.variables))
    carry_out, cure = (_read, _READ_LESS) if step.operation == "read" else (_write, _RETURN_NONE)
    try:
        return await carry_out(step, call, request)
    except Failure as failure:
        if failure.code != "output_too_large":
            raise
        call.notes.detail.clear()
        raise Failure(failure.code, f"{failure} {cure}", is_permanent=True) from None


async def _read(step: DatabaseStep, call: StepCall, request: Json) -> Result:
    if not isinstance(cursor := request["cursor"], str | None):
        raise Invalid(f'"cursor" must be text, not {describe(cursor)}.')
    paging: Json = {"cursor": cursor} if step.is_paged else {}
    read = Read(match=request.get("match", []), orderBy=step.order_by, limit=step.limit, **paging)
    backend, detail = call.actor.backend, call.notes.detail
    if not step.is_paged and not step.limit:
        rows = await service.read_whole(backend, call.owner, step.database, read, call.notes)
        detail.update(count=rows.count, hasMore=False, nextCursor=None)
        return Result(rows)
    page = await service.read(backend, call.owner, step.database, read, call.notes)
    detail.update(
        count=len(page.items), hasMore=bool(page.next_cursor), nextCursor=page.next_cursor
    )
    if len(data := await service.json_of(page.items)) > limits.OUTPUT_BYTES:
        raise output_too_large()
    return Result(EncodedItems(data, len(page.items)))


async def _write(step: DatabaseStep, call: StepCall, request: Json) -> Result:
    user = await file_user(call.actor)

    async def write(change: Change) -> Result:
        writer = await Writer.to(change, step.database, user, call.notes, call.actor.masker)
        preparing = partial(_write_for, step, call, request, writer.table.definition)
        wanted = await kept_alive(change.sql, off_the_loop(preparing, rough_size(request)))
        if not step.returning:
            call.notes.detail.update(count=(await writer.write(wanted, Extent.NONE)).count)
            return Result([])
        rows = await writer.write_whole(wanted)
        call.notes.detail.update(count=rows.count)
        return Result(rows)

    async with seat_at(call.actor.backend, step.database):
        return await call.journal.write_with(call.context.record, write, call.context.finish)


def _write_for(step: DatabaseStep, call: StepCall, request: Json, database: Database) -> Write:
    if step.operation == "delete":
        return Delete(match=request["match"])
    rows = _rows_in(request["values"])
    if step.operation == "upsert":
        return _upsert(step, call, request, rows, database)
    if request["values"] in ({}, None) or {} in rows:
        call.notes.warn("A row has no values, so it was not written.")
    rows = list(filter(None, rows))
    if step.operation == "insert" or not rows:
        return Insert(rows=rows)
    if len(rows) > 1:
        raise Invalid(f'An update takes one object as "values", and this is a list of {len(rows)}.')
    return Update(match=request["match"], values=rows[0])


def _rows_in(values: Json) -> list[Row]:
    for row in (rows := as_items(values)):
        if not isinstance(row, dict):
            raise Invalid(f'"values" must give objects, and gave {describe(row)}.')
    return rows


def _upsert(
    step: DatabaseStep, call: StepCall, request: Json, rows: list[Row], database: Database
) -> Upsert:
    matched = {rule["column"]: rule["value"] for rule in request.get("match", ())}
    templates = step.values if isinstance(step.values, dict) else {}
    key = step.key_in(database)
    has_gaps = not matched and any(
        has_gap(templates.get(name), call.variables, [None]) for name in key
    )
    kept = []
    for row in rows:
        if has_gaps or any(_is_no_key((row | matched).get(name)) for name in key):
            call.notes.warn(f"The key ({', '.join(key)}) has no value, so a row was not written.")
            continue
        for name in matched.keys() & row.keys():
            if database.cell(name, row[name]) != database.cell(name, matched[name]):
                raise Invalid(f'"match" and "values" give "{name}" different values.')
        kept.append(row | matched)
    return Upsert(rows=kept, key=list(key))


def _is_no_key(value: Json) -> bool:
    """Tell whether a value is blank, or is text that an earlier step built with a piece missing."""
    gap = gap_of(value)
    return is_blank(value) or bool(gap and gap.lack >= Lack.NULL)
