"""The program that a CPython sandbox runs.

It talks to the worker in JSON lines over one descriptor. Every job pays for this file's start-up,
so it uses the C modules behind `json`, `os`, `socket`, `threading` and `datetime`, whose Python
halves would double its cost. Other imports wait until they are needed.
"""

import _json
import _socket
import posix
import resource
import sys
from _thread import allocate_lock, stack_size, start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import datetime
    from types import CodeType
    from typing import Any, NoReturn
else:
    from _datetime import datetime

_FILENAME = "main.py"


class PermanentError(Exception):
    """Code raises this to fail its job with no retry."""


class Stop(BaseException):
    """Code raises this to end its job as CANCELLED.

    Like SystemExit, it passes through `except Exception`.
    """


class _Decoding:
    """The settings of `json.loads`, as its scanner reads them."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def from_json(data: bytes) -> "Any":
    scan = _json.make_scanner(_Decoding)  # type: ignore[arg-type]
    return scan(data.decode("utf-8", "surrogatepass"), 0)[0]


def to_json(value: "Any") -> str:
    """Encode a value as `json.dumps` does when it is compact, and allows Unicode but no NaN."""
    encoder = _json.make_encoder(
        {}, _refuse, _json.encode_basestring, None, ":", ",", False, False, False
    )
    return "".join(encoder(value, 0))


def _refuse(value: object) -> "NoReturn":
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def offer_proxy(descriptor: int) -> None:
    """Listen on this sandbox's loopback, and let the worker do the answering."""
    listener, channel = _socket.socket(), _socket.socket(fileno=descriptor)
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    rights = listener.fileno().to_bytes(4, sys.byteorder)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    channel.detach()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}".encode()
    for name in (b"http_proxy", b"https_proxy", b"HTTP_PROXY", b"HTTPS_PROXY"):
        posix.putenv(name, address)
        posix.environ[name] = address  # This is the dictionary behind `os.environ`.
    listener.close()


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._reader = open(descriptor, "rb")  # noqa: SIM115
        self._writer = open(posix.dup(descriptor), "wb")  # noqa: PTH123, SIM115
        self._lock = allocate_lock()
        self._waiting: dict[int, Callable[[Any], None]] = {}
        self._calls = 0

    def receive(self) -> "Any":
        if not (line := self._reader.readline()):  # The worker has gone.
            posix._exit(1)
        return from_json(line)

    def send(self, head: "dict[str, Any]", body: str = "null") -> None:
        """Send a message as two lines, so that a bad body can be read as the user's mistake."""
        with self._lock:
            for line in (to_json(head), body):
                self._writer.write(line.encode("utf-8", "backslashreplace"))
                self._writer.write(b"\n")
            self._writer.flush()

    def ask(self, name: str, arguments: str) -> "Any":
        answers, unanswered = [], allocate_lock()

        def take(answer: "Any") -> None:
            answers.append(answer)
            unanswered.release()

        unanswered.acquire()
        self._submit(name, arguments, take)
        unanswered.acquire()
        return answers.pop()

    def ask_async(self, name: str, arguments: str) -> "Any":
        import asyncio
        from concurrent.futures import Future

        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._submit(name, arguments, future.set_result)
        return asyncio.wrap_future(future)

    def _submit(self, name: str, arguments: str, take: "Callable[[Any], None]") -> None:
        with self._lock:
            self._calls = number = self._calls + 1
            self._waiting[number] = take
        if number == 1:
            start_new_thread(self._hand_out_answers, ())
        self.send({"type": "call", "id": number, "name": name}, arguments)

    def _hand_out_answers(self) -> None:
        try:
            while True:
                answer = self.receive()
                self._waiting.pop(answer["id"])(answer)
        except MemoryError:
            self.finish({"type": "out_of_memory"})

    def finish(self, head: "dict[str, Any]", body: str = "null") -> "NoReturn":
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        self.send(head, body)
        posix._exit(0)


def call_main(request: "dict[str, Any]", api: "dict[str, Any]", channel: Channel) -> "Any":
    module = sys.modules["main"] = type(sys)("main")
    exec(compile(request["source"], _FILENAME, "exec"), module.__dict__)
    host = api["Host"](channel.ask, channel.ask_async, to_json)
    given = api["Api"](host, request["context"])
    if given.job:
        given.job.nominal_time = datetime.fromisoformat(given.job.nominal_time)
        given.PermanentError, given.Stop = PermanentError, Stop
    result = module.main(given)
    if type(result).__name__ == "coroutine":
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


def main(api_code: "CodeType") -> None:
    """Do all that needs no program, so that a spare sandbox has it behind it, and then run one."""
    api: dict[str, Any] = {"__name__": "stepwell"}
    exec(api_code, api)
    descriptor, memory, packages = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    del sys.argv[1:]
    offer_proxy(descriptor)
    channel = Channel(descriptor)
    # The limit is on data, since large libraries map much address space that they never touch.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    stack_size(2 * 1024 * 1024)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    compile("", _FILENAME, "exec")  # The first call builds the types of the syntax tree.
    try:
        request = channel.receive()
        for folder in packages:
            import site

            site.addsitedir(folder)
        result = call_main(request, api, channel)
        try:
            body = to_json(result)
        except (TypeError, ValueError, RecursionError) as error:
            channel.finish({"type": "not_json", "text": str(error)})
        channel.finish({"type": "result"}, body)
    except MemoryError:
        channel.finish({"type": "out_of_memory"})
    except Stop as stop:
        channel.finish({"type": "stopped", "text": str(stop)})
    except BaseException as error:
        channel.finish(describe(error, request["source"]))
