"""The errand that releases the files which no row of a database holds any more."""

from uuid import UUID

from stepwell.resources.backend import Backend
from stepwell.resources.databases import store
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.table_store import Table, hold_shape
from stepwell.resources.definitions import store as definitions


async def release_cell_files(backend: Backend, id_: UUID) -> None:
    """Let go of the files of cells that were replaced, deleted or dropped.

    A write always makes a new copy, so a file that is in no cell never comes back into one.
    """
    async with backend.db.connection() as sql:
        name = (await definitions.get(sql, id_)).name
    async with seat_at(backend, name), backend.db.transaction() as sql:
        await hold_shape(sql, name)
        await store.release_files_in_no_cell(sql, Table.of(await definitions.get(sql, id_)))
