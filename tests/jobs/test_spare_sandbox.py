import asyncio
import json
import os
import time
from contextlib import closing, suppress

import psutil
import pytest

from stepwell.adapters.programs import find_program
from stepwell.adapters.sandbox import cpython
from stepwell.adapters.sandbox.guest.main import from_json, to_json
from stepwell.adapters.sandbox.program import Program
from stepwell.adapters.sandbox.watchdog import Watchdog
from stepwell.core.errors import Failure
from stepwell.core.logs import Log
from stepwell.core.masking import Masker
from tests.support.steps import main
from tests.support.waiting import until

LEAVES_A_FILE = """
    import os, shutil
    found = os.listdir("/tmp")
    open("/tmp/left", "w").close()
    return [found, shutil.disk_usage("/tmp").total >> 20]
"""


@pytest.fixture
def runtime():
    """Its programs connect to nothing, so it needs no guard."""
    bwrap = find_program("bwrap", "bubblewrap")
    with (
        closing(Watchdog()) as watchdog,
        closing(cpython.CPythonRuntime(bwrap, True, None, watchdog)) as runtime,
    ):
        yield runtime


def program(body, memory_mib=128):
    ends = time.monotonic() + 60
    return Program(main(body), {"user": {}}, None, Log(Masker()), 60, memory_mib, lambda: ends)


def sandboxes():
    return [each for each in psutil.Process().children() if each.name() == "bwrap"]


def living_in_group(group):
    found = []
    for each in psutil.process_iter(["status"]):
        with suppress(ProcessLookupError):
            if each.info["status"] != psutil.STATUS_ZOMBIE and os.getpgid(each.pid) == group:
                found.append(each)
    return found


def test_a_spare_runs_one_program_of_its_own_size_and_is_then_gone(runtime):
    async def scenario():
        for _ in range(2):
            runtime.prepare(128)
        [spare] = sandboxes()
        assert await runtime.run(program(LEAVES_A_FILE, 64)) == [[], 64]
        assert sandboxes() == [spare]
        assert await runtime.run(program(LEAVES_A_FILE)) == [[], 128]
        assert sandboxes() == []
        runtime.prepare(128)
        assert await runtime.run(program(LEAVES_A_FILE)) == [[], 128]

    asyncio.run(scenario())


def test_a_spare_that_was_killed_fails_no_program(runtime):
    async def scenario():
        runtime.prepare(128)
        [spare] = sandboxes()
        spare.kill()
        until(lambda: spare.status() == psutil.STATUS_ZOMBIE)
        assert await runtime.run(program("return 1")) == 1
        until(lambda: not living_in_group(spare.pid))

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("kill -9 $$", "", "ran"),
        ("kill -9 $$", "kill -9 $$", "crashed"),
        ("echo No namespaces >&2; exit 1", "", "sandbox_unavailable"),
    ],
)
def test_a_sandbox_that_is_killed_as_it_starts_is_replaced_once(tmp_path, first, second, outcome):
    real, bwrap = find_program("bwrap", "bubblewrap"), tmp_path / "bwrap"
    lines = [f"if mkdir $0.ran 2>/dev/null; then {first}; fi", second, f'exec {real} "$@"']
    bwrap.write_text("\n".join(["#!/bin/sh", *lines]))
    bwrap.chmod(0o700)

    async def scenario(runtime):
        try:
            return await runtime.run(program("return 'ran'"))
        except Failure as failure:
            return failure.code

    with closing(Watchdog()) as watchdog:
        assert asyncio.run(scenario(cpython.CPythonRuntime(bwrap, True, None, watchdog))) == outcome


def test_a_spare_that_nobody_uses_is_discarded(runtime, monkeypatch):
    monkeypatch.setattr(cpython, "_SPARE_SECONDS", 0.2)

    async def scenario():
        runtime.prepare(128)
        assert sandboxes()
        await asyncio.to_thread(until, lambda: not sandboxes())

    asyncio.run(scenario())


def test_a_sandbox_starts_without_the_costly_modules_and_still_has_its_proxy(runtime):
    body = """
        import sys
        loaded = sorted({"json", "re", "os", "threading", "typing"} & set(sys.modules))
        import os, subprocess
        inherited = subprocess.check_output(["printenv", "https_proxy"], text=True).strip()
        return [loaded, inherited == os.environ["https_proxy"]]
    """
    assert asyncio.run(runtime.run(program(body))) == [[], True]


def test_a_sandbox_reads_and_writes_json_as_the_standard_library_does():
    value = {"a": [1, -2.5e-9, 10**30, None, True, (), {}], 7: 'é"\n\x00😀\ud800', None: ""}
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert to_json(value) == text
    assert from_json(json.dumps(value).encode() + b"\n") == json.loads(text)
    circle = []
    circle.append(circle)
    for bad, cause in [(circle, "Circular"), ([float("nan")], "range"), ({1}, "type set")]:
        with pytest.raises((TypeError, ValueError), match=cause):
            to_json(bad)
