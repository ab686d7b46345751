"""The program that a CPython sandbox runs.

It talks to the worker in JSON lines over one descriptor. Imports wait until they are needed, since
every job pays for this file's start-up.
"""

import _socket
import json
import marshal
import os
import resource
import sys
import types
from _thread import allocate_lock, stack_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from concurrent.futures import Future
    from typing import Any, NoReturn

_FILENAME = "main.py"


class PermanentError(Exception):
    """Code raises this to fail its job with no retry."""


class Stop(BaseException):
    """Code raises this to end its job as CANCELLED.

    Like SystemExit, it passes through `except Exception`.
    """


def offer_proxy(descriptor: int) -> None:
    """Listen on this sandbox's loopback, and let the worker do the answering."""
    listener, channel = _socket.socket(), _socket.socket(fileno=descriptor)
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    rights = listener.fileno().to_bytes(4, sys.byteorder)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    channel.detach()
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        os.environ[name] = f"http://127.0.0.1:{listener.getsockname()[1]}"
    listener.close()


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._reader = os.fdopen(descriptor, "rb")
        self._writer = os.fdopen(os.dup(descriptor), "wb")
        self._lock = allocate_lock()
        self._waiting: dict[int, Future[Any]] = {}
        self._calls = 0

    def receive(self) -> "Any":
        return json.loads(self._reader.readline())

    def send(self, head: "dict[str, Any]", body: str = "null") -> None:
        """Send a message as two lines, so that a bad body can be read as the user's mistake."""
        with self._lock:
            self._writer.write(f"{json.dumps(head)}\n".encode())
            self._writer.write(body.encode("utf-8", "backslashreplace"))
            self._writer.write(b"\n")
            self._writer.flush()

    def ask(self, name: str, arguments: str) -> "Any":
        return self._submit(name, arguments).result()

    def ask_async(self, name: str, arguments: str) -> "Any":
        import asyncio

        return asyncio.wrap_future(self._submit(name, arguments))

    def _submit(self, name: str, arguments: str) -> "Future[Any]":
        from concurrent.futures import Future
        from threading import Thread

        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            self._calls = number = self._calls + 1
            self._waiting[number] = future
        if number == 1:
            Thread(target=self._hand_out_answers, daemon=True).start()
        self.send({"type": "call", "id": number, "name": name}, arguments)
        return future

    def _hand_out_answers(self) -> None:
        try:
            while True:
                answer = self.receive()
                self._waiting.pop(answer["id"]).set_result(answer)
        except MemoryError:
            self.finish({"type": "out_of_memory"})

    def finish(self, head: "dict[str, Any]", body: str = "null") -> "NoReturn":
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        self.send(head, body)
        os._exit(0)


def call_main(request: "dict[str, Any]", api: "dict[str, Any]", channel: Channel) -> "Any":
    module = sys.modules["main"] = types.ModuleType("main")
    exec(compile(request["source"], _FILENAME, "exec"), module.__dict__)
    host = api["Host"](channel.ask, channel.ask_async)
    given = api["Api"](host, request["context"])
    if given.job:
        from datetime import datetime

        given.job.nominal_time = datetime.fromisoformat(given.job.nominal_time)
        given.PermanentError, given.Stop = PermanentError, Stop
    result = module.main(given)
    if isinstance(result, types.CoroutineType):
        import asyncio

        host.is_async = True
        return asyncio.run(result)
    return result


def describe(error: BaseException, source: str) -> "dict[str, Any]":
    import linecache
    import traceback

    linecache.cache[_FILENAME] = (len(source), None, source.splitlines(True), _FILENAME)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith("<")]
    print("".join(report.format()), end="", file=sys.stderr)
    lines = [frame.lineno for frame in report.stack if frame.filename == _FILENAME]
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return {
        "type": "exception",
        "text": text,
        "line": lines[-1] if lines else None,
        "is_permanent": isinstance(error, PermanentError),
    }


def main() -> None:
    descriptor, memory, packages = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    del sys.argv[1:]
    offer_proxy(descriptor)
    channel = Channel(descriptor)
    # The limit is on data, since large libraries map much address space that they never touch.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    stack_size(2 * 1024 * 1024)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    api: dict[str, Any] = {"__name__": "stepwell"}
    try:
        request = channel.receive()
        for folder in packages:
            import site

            site.addsitedir(folder)
        exec(marshal.loads(bytes.fromhex(request["api"])), api)
        result = call_main(request, api, channel)
        try:
            body = api["to_json"](result)
        except (TypeError, ValueError, RecursionError) as error:
            channel.finish({"type": "not_json", "text": str(error)})
        channel.finish({"type": "result"}, body)
    except MemoryError:
        channel.finish({"type": "out_of_memory"})
    except Stop as stop:
        channel.finish({"type": "stopped", "text": str(stop)})
    except BaseException as error:
        channel.finish(describe(error, request["source"]))


if __name__ == "__main__":
    main()
