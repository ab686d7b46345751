"""File storage in S3, on a real server whose client is given little time for each request."""

import asyncio
import random
from uuid import uuid4

import pytest

from stepwell.adapters.blobs import Blobs
from stepwell.core.errors import Unavailable
from stepwell.core.limits import MIB
from tests.support.s3 import S3

CONTENT = random.Random(1).randbytes(20 * MIB + 5)


@pytest.fixture(scope="module")
def s3():
    server = S3()
    yield server
    server.close()


@pytest.fixture
def connect(s3, monkeypatch):
    def connect(**env):
        for name, value in (s3.env | env).items():
            monkeypatch.setenv(name, value)
        return Blobs(s3.env["STEPWELL_STORAGE"])

    return connect


async def pieces(content, pause=0):
    for start in range(0, len(content), 4 * MIB):
        yield content[start : start + 4 * MIB]
        await asyncio.sleep(pause)


def test_content_is_stored_read_by_range_and_deleted(connect, s3):
    blobs, id_ = connect(), uuid4()

    async def use():
        await blobs.put(id_, pieces(b"abcdef"))
        assert await blobs.read(id_, 2, 5) == b"cde"
        assert [size for key, size in s3.sizes().items() if key.endswith(id_.hex)] == [6]
        await blobs.delete(id_)
        await blobs.delete(id_)
        with pytest.raises(Unavailable):
            await blobs.read(id_, 0, 1)

    asyncio.run(use())


def test_an_upload_that_breaks_off_leaves_nothing(connect, s3):
    async def breaking():
        yield CONTENT[: 6 * MIB]
        raise ConnectionResetError

    before = s3.sizes()
    with pytest.raises(ConnectionResetError):
        asyncio.run(connect().put(uuid4(), breaking()))
    assert (s3.sizes(), s3.unfinished_uploads()) == (before, [])


def test_a_slow_writer_and_a_slow_reader_outlast_the_time_for_a_request(connect):
    id_ = uuid4()
    asyncio.run(connect(AWS_TIMEOUT="2s").put(id_, pieces(CONTENT, pause=0.4)))

    async def read_slowly():
        received = bytearray()
        async for chunk in await connect(AWS_TIMEOUT="400ms").open(id_, 3, len(CONTENT)):
            received += chunk
            await asyncio.sleep(0.45)
        return received

    assert asyncio.run(read_slowly()) == CONTENT[3:]


def test_a_read_that_cannot_go_on_fails_rather_than_end_early(connect):
    id_ = uuid4()

    async def read_while_it_goes():
        await (blobs := connect()).put(id_, pieces(CONTENT))
        async for _ in await connect(AWS_TIMEOUT="400ms").open(id_, 0, len(CONTENT)):
            await blobs.delete(id_)
            await asyncio.sleep(0.45)

    with pytest.raises(Unavailable, match="File storage is not available"):
        asyncio.run(read_while_it_goes())
