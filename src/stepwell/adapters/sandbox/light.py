"""Running `runtime: light` steps in pydantic-monty: a subset of Python, cut off from the host."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import pydantic_monty as monty

from stepwell.adapters.sandbox.program import (
    Program,
    guest_source,
    not_json,
    raised,
)
from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.fairness import FairPool
from stepwell.core.jsonvalue import Json, RawJson
from stepwell.core.source import USE_CPYTHON

# Code that sleeps or waits for HTTP holds its process, so there must be many more than cores.
_PROCESSES = 128
_USERS_FILE = "/main.py"
_ANY_NUMBER = 2**31
# Nothing defines `_ask`, so a call to it suspends the code, and `_call_main` answers it.
_MAKE_HOST = """
import json
def to_json(value):
    return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
def _ask_now(name, arguments):
    answer = _ask(name, arguments)
    return {"value": json.loads(answer["json"])} if "json" in answer else answer
async def _ask_async(name, arguments):
    return _ask_now(name, arguments)
_host = Host(_ask_now, _ask_async, to_json)
"""
# The user's code is a module, so that it has its own globals as under CPython.
_CALL_MAIN = """
import main
_result = main.main(Api(_host, _context))
if type(_result).__name__ == "coroutine":
    _host.is_async = True
    _result = await _result
"""


class LightRuntime:
    def __init__(self, pool: monty.AsyncMonty, prepared: bytes) -> None:
        self._pool = pool
        self._prepared = prepared
        """A session that has only defined `api`. Restoring it costs a third of compiling that."""
        self._processes = FairPool(_PROCESSES)

    @classmethod
    @asynccontextmanager
    async def open(cls) -> AsyncIterator["LightRuntime"]:
        async with monty.AsyncMonty(max_processes=_PROCESSES) as pool:
            async with pool.checkout(limits={"max_suspensions": _ANY_NUMBER}) as session:
                await session.feed_run(guest_source("api") + _MAKE_HOST)
                prepared = await session.dump()
            yield cls(pool, prepared)

    async def run(self, program: Program) -> Json:
        """Run the program, and return what its `main` returned. Raises Failure."""
        checkout = self._pool.checkout(
            limits={
                "max_memory": program.memory_mib * limits.MIB,
                # This one also ends the code if its worker is killed.
                "max_feed_duration_secs": program.timeout + 1,
                "max_suspensions": _ANY_NUMBER,
            },
            os_policy={"sleep_system_max": math.inf},
        )
        try:
            async with (
                self._processes.slot(),
                checkout as session,
                asyncio.timeout(program.timeout),
            ):
                await session.load_session(self._prepared)
                await _call_main(session, program)
                return await _result(session, program)
        except TimeoutError:
            raise program.timed_out() from None
        except monty.MontyError as error:
            raise _failure(error, program) from None


async def _call_main(session: monty.AsyncMontySession, program: Program) -> None:
    """Call `main`, and answer its calls here, so that they block the code and not the worker."""

    def files(*, name: str, args: tuple[Any, ...], **_others: Any) -> Any:
        is_main = name == "Path.read_text" and str(args[0]) == _USERS_FILE
        return program.source if is_main else monty.NOT_HANDLED

    state: Any = await session.feed_start(
        _CALL_MAIN, inputs={"_context": program.context}, print_callback=program.log.feed, os=files
    )
    while not isinstance(state, monty.MontyComplete):
        called = state.function_name if isinstance(state, monty.AsyncFunctionSnapshot) else None
        if called in ("system.sleep", "system.async_sleep"):
            await asyncio.sleep(state.args[0])
            state = await state.resume({"return_value": None})
        elif called == "_ask":
            name, arguments = state.args
            answer = await program.answer(name, arguments)
            if isinstance(value := answer.get("value"), RawJson):
                answer = {"json": value.data.decode()}
            state = await state.resume({"return_value": answer})
        else:
            state = await state.resume_auto()


async def _result(session: monty.AsyncMontySession, program: Program) -> Json:
    try:
        return await program.result(await session.feed_run("to_json(_result)"))
    except monty.MontyRuntimeError as error:
        if isinstance(error.exception(), MemoryError):
            raise program.out_of_memory() from None
        raise not_json(error.display("msg")) from None


def _failure(error: monty.MontyError, program: Program) -> Failure:
    if not isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        return Failure(
            "crashed",
            f"The light runtime could not run the code ({type(error).__name__}). {USE_CPYTHON}",
        )
    cause, text = error.exception(), error.display("type-msg")
    if isinstance(cause, MemoryError):
        return program.out_of_memory()
    lines = [frame.line for frame in error.traceback() if frame.filename == _USERS_FILE]
    failure = raised(lines[-1] if lines else None, text)
    if "surrogates not allowed" in text:
        reason = "The light runtime cannot take text that holds half of a surrogate pair"
        return Failure(failure.code, f"{failure}. {reason}. {USE_CPYTHON}")
    if (
        isinstance(cause, NotImplementedError | ImportError)
        or "module '" in text
        or "Monty" in text
    ):
        return Failure(failure.code, f"{failure}. The light runtime may lack this. {USE_CPYTHON}")
    return failure
