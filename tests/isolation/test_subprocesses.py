import asyncio
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from stepwell.adapters.subprocesses.messages import SubprocessLost
from stepwell.adapters.subprocesses.pool import INLINE_BYTES, Subprocesses
from stepwell.core.errors import Failure
from stepwell.core.together import alongside
from tests.isolation import calls
from tests.support.waiting import until


@pytest.fixture(scope="module")
def pool():
    with closing(Subprocesses()) as subprocesses:
        yield subprocesses


def hanging_in(folder):
    return psutil.Process(int(until(lambda: list(folder.iterdir()))[0].name))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_only_small_data_is_worked_on_in_the_callers_process(pool):
    assert asyncio.run(pool.call(os.getpid, key="a", size=INLINE_BYTES)) == os.getpid()
    assert asyncio.run(pool.call(os.getpid, key="a", size=INLINE_BYTES + 1)) != os.getpid()


def test_large_arguments_and_results_arrive_whole(pool):
    data = os.urandom(3_000_000)
    assert asyncio.run(pool.call(bytearray, data, key="a")) == data


def test_a_failure_arrives_with_its_fields(pool):
    with pytest.raises(Failure) as raised:
        asyncio.run(pool.call(calls.fail, key="a"))
    assert raised.value.as_json() == {"code": "bad_file", "message": "The file is broken."}
    assert (raised.value.output, raised.value.is_permanent) == ([1], True)


def test_a_crash_costs_only_its_call(pool):
    with pytest.raises(SubprocessLost):
        asyncio.run(pool.call(calls.crash, key="a"))
    assert asyncio.run(pool.call(len, "abc", key="a")) == 3


def test_cancelling_kills_the_subprocess(pool, tmp_path):
    async def cancel():
        call = asyncio.create_task(pool.call(calls.hang, tmp_path, key="a"))
        process = await asyncio.to_thread(hanging_in, tmp_path)
        call.cancel()
        await asyncio.wait([call])
        return process

    process = asyncio.run(cancel())
    until(lambda: has_ended(process))


def test_a_subprocess_ends_when_its_parent_is_killed(tmp_path):
    program = (
        "import asyncio, sys; from tests.isolation import calls;"
        "from stepwell.adapters.subprocesses.pool import Subprocesses;"
        "sys.path.append(sys.argv[1]);"
        "asyncio.run(Subprocesses().call(calls.hang, sys.argv[2], key='a'))"
    )
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", program, root, tmp_path], cwd=root) as parent:
        try:
            process = hanging_in(tmp_path)
        finally:
            parent.kill()
    until(lambda: has_ended(process))


def test_one_key_leaves_subprocesses_for_the_others(pool, tmp_path):
    async def beside_a_flood():
        flood = (pool.call(calls.hang, tmp_path, key="a") for _ in range(100))
        return await alongside(pool.call(len, "abc", key="b"), *flood)

    assert asyncio.run(beside_a_flood()) == 3
