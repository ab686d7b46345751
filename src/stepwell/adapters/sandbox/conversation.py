"""The worker's side of the protocol with a CPython sandbox, whose messages are not trusted."""

import asyncio
import socket
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from stepwell.adapters.egress.guard import Guard
from stepwell.adapters.egress.proxy import serve_proxy
from stepwell.adapters.sandbox.program import Program, not_json, raised
from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, decode, encode, output_too_large
from stepwell.core.together import alongside, together

_CALLS_AT_ONCE = 16


class NeverStarted(EOFError):
    """The process ended before any of the user's code ran."""


class _Head(BaseModel):
    type: Literal["call", "result", "exception", "not_json", "out_of_memory", "stopped"]
    id: int = 0
    name: str = ""
    text: str = ""
    line: int | None = None
    is_permanent: bool = False


async def converse(channel: socket.socket, program: Program, guard: Guard) -> Json:
    """Answer the sandbox's calls until `main` returns, and return its result.

    Raises Failure, or EOFError if the process went away.
    """
    with await _proxy_listener(channel) as listener:
        return await alongside(_talk(channel, program), serve_proxy(listener, guard))


async def readable(descriptor: int) -> None:
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def _proxy_listener(channel: socket.socket) -> socket.socket:
    """Receive the proxy's listening socket, which is on the sandbox's own loopback.

    The sandbox hands it over before any of the user's code runs.
    """
    await readable(channel.fileno())
    descriptors: list[int] = []
    with suppress(ConnectionError):
        descriptors = socket.recv_fds(channel, 1, 1)[1]
    if not descriptors:
        raise NeverStarted
    listener = socket.socket(fileno=descriptors[0])
    listener.set_inheritable(False)
    return listener


async def _talk(channel: socket.socket, program: Program) -> Json:
    reader, writer = await asyncio.open_unix_connection(
        sock=channel.dup(), limit=limits.OUTPUT_BYTES
    )
    calls: asyncio.Queue[tuple[_Head, bytes]] = asyncio.Queue(1)

    async def send(message: Json) -> None:
        # A process that has gone may still have said why, which `listen` will read.
        with suppress(ConnectionError, RuntimeError):
            writer.writelines([encode(message), b"\n"])
            await writer.drain()

    async def answer_calls() -> None:
        while True:
            head, body = await calls.get()
            await send({"id": head.id, **await program.answer(head.name, body)})

    async def listen() -> Json:
        await send({"source": program.source, "context": program.context})
        while (message := await _receive(reader))[0].type == "call":
            await calls.put(message)
        return await _ending(*message, program)

    try:
        return await alongside(listen(), together(answer_calls() for _ in range(_CALLS_AT_ONCE)))
    finally:
        writer.transport.abort()


async def _receive(reader: asyncio.StreamReader) -> tuple[_Head, bytes]:
    try:
        head = _Head.model_validate(decode(await reader.readuntil()))
        return head, (await reader.readuntil())[:-1]
    except asyncio.LimitOverrunError:
        raise output_too_large() from None
    except ConnectionError:
        raise EOFError from None
    except (ValueError, ValidationError):
        raise Failure("crashed", "The code wrote to the descriptor that `api` uses.") from None


async def _ending(head: _Head, body: bytes, program: Program) -> Json:
    match head.type:
        case "result":
            return await program.result(body)
        case "out_of_memory":
            raise program.out_of_memory()
        case "not_json":
            raise not_json(head.text)
        case "stopped":
            raise Failure("stopped", head.text or "The code chose to stop.")
        case _:
            raise raised(head.line, head.text, is_permanent=head.is_permanent)
