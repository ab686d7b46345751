"""What a CPython sandbox runs. It talks to the worker in JSON lines over one descriptor.

Imports wait until they are needed, since every job pays for this file's start-up.
"""

import json
import os
import resource
import sys
import types
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from concurrent.futures import Future
    from typing import Any, NoReturn

_FILENAME = "main.py"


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
        """A message is two lines, so that the worker can read a bad body as the user's mistake."""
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
    host = api["_Host"](channel.ask, channel.ask_async)
    result = module.main(api["_Api"](host, request["context"]))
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
    return {"type": "exception", "text": text, "line": lines[-1] if lines else None}


def main() -> None:
    channel = Channel(int(sys.argv[1]))
    memory = int(sys.argv[2])
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    api: dict[str, Any] = {"__name__": "stepwell"}
    try:
        request = channel.receive()
        exec(request["api"], api)
        result = call_main(request, api, channel)
        try:
            body = api["_to_json"](result)
        except (TypeError, ValueError, RecursionError) as error:
            channel.finish({"type": "not_json", "text": str(error)})
        channel.finish({"type": "result"}, body)
    except MemoryError:
        channel.finish({"type": "out_of_memory"})
    except BaseException as error:
        channel.finish(describe(error, request["source"]))


if __name__ == "__main__":
    main()
