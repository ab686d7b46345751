"""A TCP proxy on loopback, which stands for a network that can be cut."""

import asyncio
import random
import socket
import struct
import threading
from contextlib import suppress

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Link:
    """What connects to `port` reaches `target_port`, until the link is cut."""

    def __init__(self, target_port):
        self._target_port, self._connections = target_port, set()
        self._is_refusing, self._share_lost, self._chance = False, 0, random.Random(1)
        self._is_flowing = asyncio.Event()
        self._is_flowing.set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._result_of(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]

    def silence(self):
        """Pass nothing on, and tell neither end. What they send arrives once it is mended."""
        self._loop.call_soon_threadsafe(self._is_flowing.clear)

    def reset(self):
        """Reset every connection, and each new one."""
        self._is_refusing = True
        self._loop.call_soon_threadsafe(self._reset_all)

    def lose_answers(self, share):
        """Reset a connection in place of some answers, when the server has done what was asked."""
        self._share_lost = share

    def mend(self):
        self._is_refusing, self._share_lost = False, 0
        self._loop.call_soon_threadsafe(self._is_flowing.set)

    def close(self):
        self._result_of(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _result_of(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _shut_down(self):
        self._server.close()
        self._is_refusing = True
        self._is_flowing.set()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            self._reset_all()
            await asyncio.wait(others, timeout=0.1)

    async def _serve(self, from_client, to_client):
        writers = [to_client]
        with suppress(OSError):
            await self._is_flowing.wait()
            if not self._is_refusing:
                from_server, to_server = await asyncio.open_connection(
                    "127.0.0.1", self._target_port
                )
                self._connections.update(writers := [to_client, to_server])
                await asyncio.gather(
                    self._copy(from_client, to_server, is_answer=False),
                    self._copy(from_server, to_client, is_answer=True),
                )
        self._connections.difference_update(writers)
        _reset(writers)

    async def _copy(self, reader, writer, *, is_answer):
        try:
            while data := await reader.read(2**16):
                await self._is_flowing.wait()
                if is_answer and self._chance.random() < self._share_lost:
                    raise ConnectionResetError
                writer.write(data)
                await writer.drain()
        finally:
            await self._is_flowing.wait()
        writer.close()

    def _reset_all(self):
        _reset(self._connections)


def _reset(writers):
    for writer in writers:
        with suppress(OSError):
            writer.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE
            )
        writer.transport.abort()
