"""Only their own failures make PostgreSQL and file storage unavailable."""

import asyncio
import subprocess
import sys
from uuid import uuid4

import asyncpg
import pytest

from stepwell.adapters.blobs import Blobs, one_chunk
from stepwell.core.errors import Unavailable
from stepwell.db.database import Database
from tests.support.waiting import until


@pytest.fixture
def in_transaction(stack):
    def in_transaction(use, suffix=""):
        async def run():
            url = stack.server_env["STEPWELL_DATABASE_URL"] + suffix
            async with Database.open(url) as database, database.transaction() as sql:
                await use(sql)

        asyncio.run(run())

    return in_transaction


@pytest.mark.parametrize("error", [FileNotFoundError, ConnectionResetError, TimeoutError])
def test_an_error_of_the_code_that_holds_a_connection_is_its_own(in_transaction, error):
    async def fail(_sql):
        raise error

    with pytest.raises(error):
        in_transaction(fail)


def test_a_query_with_too_few_arguments_is_no_outage(in_transaction):
    with pytest.raises(asyncpg.InterfaceError, match="expects 1 argument"):
        in_transaction(lambda sql: sql.fetch("SELECT $1::int"))


@pytest.mark.parametrize(
    ("query", "seconds"),
    [
        ("SELECT pg_terminate_backend(pg_backend_pid())", None),
        ("SET TRANSACTION READ ONLY; DELETE FROM secrets WHERE false", None),
        ("SELECT pg_sleep(60)", 0.01),
    ],
)
def test_a_server_that_hangs_up_refuses_writes_or_is_silent_is_unavailable(
    in_transaction, query, seconds
):
    with pytest.raises(Unavailable, match="PostgreSQL is not available"):
        in_transaction(lambda sql: sql.execute(query, timeout=seconds))


def test_a_server_that_refuses_the_connection_is_unavailable(in_transaction):
    with pytest.raises(Unavailable, match="InvalidCatalogNameError"):
        in_transaction(lambda sql: sql.execute("SELECT"), suffix="_missing")


def test_a_source_that_breaks_off_is_not_blamed_on_file_storage(tmp_path):
    async def download():
        yield b"begun"
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        asyncio.run(Blobs(str(tmp_path)).put(uuid4(), download()))
    with pytest.raises(Unavailable, match="File storage is not available"):
        asyncio.run(Blobs(f"{__file__}/storage").put(uuid4(), one_chunk(b"a")))


ENDLESS_UPLOAD = """
import asyncio, sys, uuid
from stepwell.adapters.blobs import Blobs

async def chunks():
    for _ in range(20):
        yield bytes(1024 * 1024)
    await asyncio.Event().wait()

asyncio.run(Blobs(sys.argv[1]).put(uuid.UUID(sys.argv[2]), chunks()))
"""


def test_what_a_killed_upload_left_goes_when_its_content_is_dropped(tmp_path):
    id_ = uuid4()
    with subprocess.Popen([sys.executable, "-c", ENDLESS_UPLOAD, tmp_path, str(id_)]) as upload:
        try:
            [left] = until(lambda: list(tmp_path.glob("*/*")))
        finally:
            upload.kill()
    assert left.exists()
    asyncio.run(Blobs(str(tmp_path)).delete(id_))
    assert list(tmp_path.glob("*/*")) == []
