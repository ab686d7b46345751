"""An HTTP proxy through the guard, for the libraries that users' code brings along."""

import asyncio
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from stepwell.adapters.egress.guard import EgressRefused, Guard
from stepwell.core.together import alongside, first_error

_MOST_CONNECTIONS = 64
_CHUNK = 64 * 1024
_FOR_THIS_HOP = (b"connection:", b"keep-alive:", b"proxy-")
_BROKEN_OFF = (OSError, EOFError, asyncio.LimitOverrunError, RuntimeError)
"""uvloop raises RuntimeError for a write to a connection that the other end has reset."""

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def serve_proxy(listener: socket.socket, guard: Guard) -> None:
    """Serve the proxy until cancelled, which closes every connection."""
    loop, room = asyncio.get_running_loop(), asyncio.Semaphore(_MOST_CONNECTIONS)

    async def serve(connection: socket.socket) -> None:
        with connection, suppress(*_BROKEN_OFF):
            client = await asyncio.open_connection(sock=connection.dup())
            try:
                await _relay(client, guard)
            finally:
                client[1].close()
        room.release()

    listener.setblocking(False)
    with first_error():
        async with asyncio.TaskGroup() as group:
            while await room.acquire():
                group.create_task(serve((await loop.sock_accept(listener))[0]))


async def _relay(client: Streams, guard: Guard) -> None:
    head = await client[0].readuntil(b"\r\n\r\n")
    try:
        host, port, onward = _destination(head)
        upstream = await guard.connect(host, port)
    except EgressRefused as refusal:
        return _refuse(client[1], "403 Forbidden", str(refusal))
    except (ValueError, OSError):
        return _refuse(client[1], "502 Bad Gateway", "the connection failed")
    try:
        if onward:
            upstream[1].write(onward)
        else:
            client[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
        return await alongside(_copy(upstream[0], client[1]), _copy(client[0], upstream[1]))
    finally:
        upstream[1].transport.abort()


def _destination(head: bytes) -> tuple[str, int, bytes | None]:
    """Return the host, the port, and for plain HTTP the head to send on. Raises ValueError."""
    first, *headers = head.removesuffix(b"\r\n\r\n").split(b"\r\n")
    method, target, version = first.decode().split(" ")
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    if not url.hostname:
        raise ValueError("there is no host")
    if method == "CONNECT":
        return url.hostname, url.port or 443, None
    path = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
    kept = [header for header in headers if not header.lower().startswith(_FOR_THIS_HOP)]
    # A connection carries one request, since the next might be meant for another host.
    lines = [f"{method} {path} {version}".encode(), *kept, b"Connection: close", b"", b""]
    return url.hostname, url.port or 80, b"\r\n".join(lines)


def _refuse(writer: asyncio.StreamWriter, status: str, cause: str) -> None:
    # The cause is in the status line too, which is all that clients show of a failed tunnel.
    head = f"HTTP/1.1 {status}: {cause}\r\nContent-Length: {len(cause)}\r\nConnection: close"
    writer.write(f"{head}\r\n\r\n{cause}".encode())


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(RuntimeError):  # uvloop raises this for a sink that has closed.
        while chunk := await source.read(_CHUNK):
            sink.write(chunk)
            await sink.drain()
