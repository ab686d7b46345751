"""Turning views into HTTP responses."""

from collections.abc import AsyncIterator, Iterable

from fastapi import Response
from fastapi.responses import StreamingResponse

from stepwell.core import limits
from stepwell.core.view import View, pieces_of
from stepwell.resources.executions.reading import ExecutionView


def answer(view: View, status: int = 200, media_type: str = "application/json") -> Response:
    pieces = list(pieces_of(view))
    if sum(map(len, pieces)) <= limits.MIB:
        return Response(b"".join(pieces), status, media_type=media_type)
    # One payload can be the input and output of many steps. It is in memory once.
    return StreamingResponse(_streamed(pieces), status, media_type=media_type)


def answer_start(view: ExecutionView) -> Response:
    """Answer a start with 200 if the execution has ended, and otherwise with 202."""
    return answer(view, 200 if view.status.is_terminal else 202)


async def _streamed(pieces: Iterable[bytes | memoryview]) -> AsyncIterator[bytes]:
    for piece in pieces:
        for start in range(0, len(piece), limits.MIB):
            yield bytes(piece[start : start + limits.MIB])
