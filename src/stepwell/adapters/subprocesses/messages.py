"""What a process and its subprocess say to each other. Both are Stepwell's, so it is pickled."""

import asyncio
import inspect
import io
import os
import pickle
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

FRAMES_NOTE = "In a subprocess:\n"
"""The start of the note in which an exception brings its frames along."""
_LENGTH_BYTES = 8
_PIECE_BYTES = 1024 * 1024


class SubprocessLost(Exception):
    """A subprocess ended without an answer: it crashed, or was killed for its memory."""


class Channel:
    """One end of a socket that carries whole messages, without holding up the event loop."""

    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self._socket = connected
        self._asking = asyncio.Lock()

    async def send(self, message: object) -> None:
        buffer = io.BytesIO()
        _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):  # Whoever waits for an answer finds that out.
            await loop.sock_sendall(self._socket, buffer.tell().to_bytes(_LENGTH_BYTES))
            await loop.sock_sendall(self._socket, buffer.getbuffer())

    async def receive(self) -> Any:
        """Return the next message. Raises SubprocessLost if the other end has gone."""
        return pickle.loads(await self._read(int.from_bytes(await self._read(_LENGTH_BYTES))))

    async def ask(self, question: object) -> Any:
        """Send a message, and return the next that comes back."""

        async def exchange() -> Any:
            async with self._asking:
                await self.send(question)
                return await self.receive()

        # Were this cut short, the next question would get this one's answer.
        return await asyncio.shield(exchange())

    async def _read(self, size: int) -> bytearray:
        loop, data = asyncio.get_running_loop(), bytearray()
        with suppress(ConnectionError):
            while (left := min(size - len(data), _PIECE_BYTES)) and (
                piece := await loop.sock_recv(self._socket, left)
            ):
                data += piece
        if len(data) < size:
            raise SubprocessLost
        return data


@dataclass(frozen=True)
class Outcome:
    """What a call returned or raised."""

    value: Any = None
    error: Exception | None = None

    @classmethod
    async def of(cls, call: Callable[[], Any]) -> Self:
        try:
            value = call()
            return cls(await value if inspect.isawaitable(value) else value)
        except MemoryError:
            raise  # The process ends, as it does when the kernel finds no memory for it.
        except Exception as error:
            error.add_note(FRAMES_NOTE + "".join(traceback.format_tb(error.__traceback__)))
            return cls(error=error)

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


async def answer_one_call(caller: socket.socket) -> None:
    """Be a subprocess: give its id, make the call that is sent, and send back the outcome."""
    parent.set(channel := Channel(caller))
    await channel.send(os.getpid())
    outcome = await Outcome.of(await channel.receive())
    await channel.ask(outcome)  # The caller kills it, so its id must not pass to another process.


parent: ContextVar[Channel | None] = ContextVar("parent", default=None)
"""In a subprocess, the channel to the process that it works for."""


def is_subprocess() -> bool:
    return parent.get() is not None


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Rebuild an exception without its constructor, which may take other arguments."""
        if isinstance(value, Exception) and type(value).__reduce__ is Exception.__reduce__:
            return _exception, (type(value), value.args), vars(value)
        return NotImplemented


def _exception(kind: type[Exception], args: tuple[object, ...]) -> Exception:
    return kind.__new__(kind, *args)
