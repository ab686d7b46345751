"""The program that either runtime is given, and the failures that both report."""

import marshal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Protocol

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, RawJson, decode, output_too_large
from stepwell.core.logs import Log

Handler = Callable[[str, list[Json]], Awaitable[Json]]
"""A function that answers a call on `api`, given its name and arguments, or raises Failure."""


_MOST_LIGHT_VALUES = 100_000
"""A call's cost lies in the number of its values. A file's content is one, however long."""


class Offloading(Protocol):
    """The way in which a worker keeps large JSON from the code off its event loop."""

    async def large_call(self, name: str, arguments: bytes | str) -> RawJson: ...

    async def large_result(self, result: bytes | str) -> RawJson: ...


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
    offloading: Offloading | None = None

    async def answer(self, name: str, arguments: bytes | str) -> dict[str, Json]:
        """Answer a call whose arguments are a list in JSON. Raises Failure if they are not JSON."""
        if self.offloading and _commas_in(arguments) > _MOST_LIGHT_VALUES:
            answering: Awaitable[Json] = self.offloading.large_call(name, arguments)
        else:
            answering = self.handler(name, read_guest_json(arguments))
        try:
            return {"value": await answering}
        except Failure as failure:
            return {"error": failure.as_json()}

    async def result(self, text: bytes | str) -> Json:
        """Read what `main` returned. Raises Failure."""
        if self.offloading and len(text) > limits.LIGHT_BYTES:
            return await self.offloading.large_result(text)
        return read_guest_json(text)

    def timed_out(self) -> Failure:
        return Failure("timeout", f"The code ran past its timeout of {self.timeout:g} s.")

    def out_of_memory(self) -> Failure:
        return Failure(
            "out_of_memory", f"The code needed more than its {self.memory_mib} MiB of memory."
        )


def _commas_in(text: bytes | str) -> int:
    return text.count(",") if isinstance(text, str) else text.count(b",")


@cache
def guest_source(module: str) -> str:
    return (files("stepwell.adapters.sandbox.guest") / f"{module}.py").read_text()


@cache
def guest_bytecode() -> bytes:
    """Return the code of the guest modules `main` and `api`, as a marshalled pair.

    A sandbox runs this same Python, and would spend much of its start compiling.
    """
    modules = [compile(guest_source(name), f"<{name}>", "exec") for name in ("main", "api")]
    return marshal.dumps(modules)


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
