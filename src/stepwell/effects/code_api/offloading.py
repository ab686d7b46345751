"""Large JSON on its way to or from users' code, which the event loop passes on undecoded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

from stepwell.adapters.egress.messages import Reply
from stepwell.adapters.sandbox.program import read_guest_json
from stepwell.adapters.subprocesses.messages import SubprocessLost
from stepwell.core import limits
from stepwell.core.code_calls import only_items_field
from stepwell.core.errors import Failure
from stepwell.core.fairness import current_share
from stepwell.core.jsonvalue import (
    EncodedItems,
    RawJson,
    as_items,
    decoded,
    encode,
    output_too_large,
)
from stepwell.core.notes import Notes
from stepwell.effects.tools.http import answer_in
from stepwell.resources.backend import Backend

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


@contextmanager
def lost_as_failure() -> Iterator[None]:
    try:
        yield
    except SubprocessLost:
        message = "The process that worked on the code's data ended, perhaps for lack of memory."
        raise Failure("crashed", message) from None


async def aside(
    backend: Backend, size: int, function: Callable[[*Arguments], T], *arguments: *Arguments
) -> T:
    with lost_as_failure():
        key = current_share().key
        return await backend.subprocesses.call(function, *arguments, key=key, size=size)


@dataclass(eq=False)
class LargeResult(RawJson):
    count: int

    def as_items(self) -> EncodedItems:
        data = self.data if self.count else b"[]"
        return EncodedItems(data if data.startswith(b"[") else b"[%b]" % data, self.count)


def checked_result(text: bytes | str) -> LargeResult:
    """Return what code gave as Stepwell writes it. Raises Failure."""
    if len(data := encode(value := read_guest_json(text))) > limits.OUTPUT_BYTES:
        raise output_too_large()
    return LargeResult(data, len(as_items(value)))


def encoded_answer(reply: Reply) -> tuple[RawJson, list[str]]:
    """Return an HTTP answer as code is given it, with the warnings about it."""
    return RawJson(encode(answer_in(reply, notes := Notes()))), notes.warnings


def field_of(input_: RawJson, key: str) -> RawJson:
    return RawJson(encode(only_items_field(decoded(input_), key)))
