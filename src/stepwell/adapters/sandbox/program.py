"""The program that either runtime is given, and the failures that both report."""

import marshal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, decode, output_too_large
from stepwell.core.logs import Log

Handler = Callable[[str, list[Json]], Awaitable[Json]]
"""A function that answers a call on `api`, given its name and arguments, or raises Failure."""


@dataclass(frozen=True)
class Program:
    source: str
    context: dict[str, Json]
    """The values that `api` knows without asking the worker."""
    handler: Handler
    log: Log
    timeout: float
    memory_mib: int
    lease_ends: Callable[[], float]
    """A function that gives the time, on the monotonic clock, by which the code must be gone."""
    packages: Path | None = None

    async def answer(self, name: str, arguments: list[Json]) -> dict[str, Json]:
        try:
            return {"value": await self.handler(name, arguments)}
        except Failure as failure:
            return {"error": failure.as_json()}

    def timed_out(self) -> Failure:
        return Failure("timeout", f"The code ran past its timeout of {self.timeout:g} s.")

    def out_of_memory(self) -> Failure:
        return Failure(
            "out_of_memory", f"The code needed more than its {self.memory_mib} MiB of memory."
        )


@cache
def guest_source(module: str) -> str:
    return (files("stepwell.adapters.sandbox.guest") / f"{module}.py").read_text()


@cache
def guest_bytecode(module: str) -> str:
    """Return a guest module's bytecode, in hex.

    A sandbox runs this same Python, and would spend a third of its start compiling.
    """
    return marshal.dumps(compile(guest_source(module), f"<{module}>", "exec")).hex()


def read_guest_json(text: bytes | str) -> Json:
    if len(text) > limits.OUTPUT_BYTES:
        raise output_too_large()
    try:
        return decode(text, limits.OUTPUT_NESTING)
    except ValueError as error:
        raise not_json(str(error)) from None


def not_json(cause: str) -> Failure:
    return Failure("invalid_result", f"The code returned something that is not JSON: {cause}.")


def raised(line: int | None, exception: str, *, is_permanent: bool = False) -> Failure:
    message = f"{exception} (line {line})" if line else exception
    return Failure("exception", message, is_permanent=is_permanent)
