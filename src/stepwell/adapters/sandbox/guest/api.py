"""The `api` object that users' code is given.

This also runs in the light runtime, so it keeps to that subset of Python.
"""

import binascii

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
else:  # Importing `typing` would add half to a sandbox's start.
    Any = object

_PIECE_BYTES = 1 << 20


class Fields:
    def __init__(self, fields: "dict[str, Any]") -> None:
        self._fields = fields
        for name, value in fields.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return repr(self._fields)


class Host:
    """Makes calls to the worker, which checks each one against the executor's rights."""

    def __init__(self, ask: Any, ask_async: Any, to_json: Any) -> None:
        self._ask = ask
        self._ask_async = ask_async
        self._to_json = to_json
        self.is_async = False

    def call(self, name: str, *arguments: Any) -> Any:
        return self._unwrap(self._ask(name, self._to_json(arguments)))

    def call_slow(self, name: str, arguments: "dict[str, Any]", then: Any = None) -> Any:
        """Make a call that may take a while. Under an `async def main`, it gives an awaitable."""
        if self.is_async:
            return self._call_async(name, self._to_json([arguments]), then)
        value = self.call(name, arguments)
        return then(value) if then else value

    async def _call_async(self, name: str, arguments: str, then: Any) -> Any:
        value = self._unwrap(await self._ask_async(name, arguments))
        return then(value) if then else value

    def _unwrap(self, answer: Any) -> Any:
        if "error" not in answer:
            return answer["value"]
        if answer["error"]["code"] == "no_access":
            raise PermissionError(answer["error"]["message"])
        raise RuntimeError(answer["error"]["message"])


class Http:
    def __init__(self, host: Host) -> None:
        self._host = host

    def request(self, method: str, url: str, **options: Any) -> Any:
        return self._host.call_slow("http", {"method": method, "url": url, **options})

    def get(self, url: str, **options: Any) -> Any:
        return self.request("GET", url, **options)

    def post(self, url: str, **options: Any) -> Any:
        return self.request("POST", url, **options)

    def put(self, url: str, **options: Any) -> Any:
        return self.request("PUT", url, **options)

    def patch(self, url: str, **options: Any) -> Any:
        return self.request("PATCH", url, **options)

    def delete(self, url: str, **options: Any) -> Any:
        return self.request("DELETE", url, **options)


class Idempotency:
    def __init__(self, host: Host) -> None:
        self._host = host

    def key(self, name: str) -> Any:
        return self._host.call("idempotency", {"operation": "key", "key": name})

    def claim(self, key: str, **options: Any) -> Any:
        return self._ask("claim", key, options)

    def get(self, key: str) -> Any:
        return self._ask("get", key, {})

    def put(self, key: str, value: Any, **options: Any) -> Any:
        return self._ask("put", key, {"value": value, **options})

    def release(self, key: str) -> Any:
        return self._ask("release", key, {})

    def _ask(self, operation: str, key: str, options: "dict[str, Any]") -> Any:
        return self._host.call_slow("idempotency", {"operation": operation, "key": key, **options})


def to_base64(content: "bytes | str") -> str:
    return binascii.b2a_base64(content.encode() if isinstance(content, str) else content).decode()


def text_stream(host: Host, call: str, wanted: "dict[str, Any]") -> Any:
    """Open a file as text. Only CPython has the `io` module that this needs.

    `io` asks for 8 KB at a time, and each call to the host finds the file and checks the right
    to read it. So a much larger piece is fetched, and handed out bit by bit.
    """
    import io

    position, piece = [0], [io.BytesIO()]

    def read_into(_self: Any, buffer: Any) -> int:
        number = piece[0].readinto(buffer)
        if number:
            return number
        part = {"offset": position[0], "length": _PIECE_BYTES}
        data = binascii.a2b_base64(host.call(call, {**wanted, **part}))
        position[0] += len(data)
        piece[0] = io.BytesIO(data)
        return piece[0].readinto(buffer)

    raw = type("Entry", (io.RawIOBase,), {"readinto": read_into, "readable": lambda _self: True})
    return io.TextIOWrapper(io.BufferedReader(raw()), "utf-8-sig", newline="")


class Storage:
    """This is `api.storage`. It names an entry by its id or its path."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def get(self, entry: str, **options: Any) -> Any:
        return self._host.call_slow("storage.get", {"entry": entry, **options})

    def read(self, entry: str, **options: Any) -> Any:
        return self._host.call_slow(
            "storage.read", {"entry": entry, **options}, binascii.a2b_base64
        )

    def open(self, entry: str, **options: Any) -> Any:
        found = self._host.call("storage.get", {"entry": entry, **options})
        wanted = {"entry": found["id"], "version": found["version"]}
        return text_stream(self._host, "storage.read", wanted)

    def write(self, path: str, content: "bytes | str", **options: Any) -> Any:
        arguments = {"path": path, "content": to_base64(content), **options}
        return self._host.call_slow("storage.write", arguments)

    def delete(self, entry: str) -> Any:
        return self._host.call_slow("storage.delete", {"entry": entry})

    def list(self, prefix: str = "", **options: Any) -> Any:
        return self._host.call_slow("storage.list", {"prefix": prefix, **options})


class Files:
    """This is `api.files`. It names a file by its reference."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def read(self, file: Any, **options: Any) -> Any:
        return self._host.call_slow("files.read", {"file": file, **options}, binascii.a2b_base64)

    def open(self, file: Any) -> Any:
        return text_stream(self._host, "files.read", {"file": file})

    def create(self, name: str, content: "bytes | str", mime: "str | None" = None) -> Any:
        arguments = {"name": name, "content": to_base64(content), "mime": mime}
        return self._host.call_slow("files.create", arguments)

    def get(self, project: str, path: "str | None" = None, **options: Any) -> Any:
        return self._host.call_slow("files.get", {"project": project, "path": path, **options})

    def save(self, project: str, path: str, file: Any) -> Any:
        return self._host.call_slow("files.save", {"project": project, "path": path, "file": file})


def as_cell(value: Any) -> Any:
    """Return a cell's value as it is sent, with dates and decimals as text."""
    if hasattr(value, "isoformat") or type(value).__name__ in ("date", "datetime"):
        return value.isoformat()
    return str(value) if type(value).__name__ == "Decimal" else value


def as_row(row: Any) -> Any:
    return {name: as_cell(row[name]) for name in row} if isinstance(row, dict) else row


def as_rows(rows: Any) -> Any:
    return [as_row(row) for row in ([rows] if isinstance(rows, dict) else rows)]


class Database:
    def __init__(self, host: Host) -> None:
        self._host = host

    def read(self, database: str, match: Any = (), **options: Any) -> Any:
        return self._ask("read", database, {"match": as_rows(match), **options})

    def insert(self, database: str, rows: Any) -> Any:
        return self._ask("insert", database, {"rows": as_rows(rows)})

    def upsert(self, database: str, rows: Any, key: Any = None) -> Any:
        return self._ask("upsert", database, {"rows": as_rows(rows), "key": key})

    def update(self, database: str, match: Any, values: Any) -> Any:
        return self._ask("update", database, {"match": as_rows(match), "values": as_row(values)})

    def delete(self, database: str, match: Any) -> Any:
        return self._ask("delete", database, {"match": as_rows(match)})

    def _ask(self, operation: str, database: str, options: "dict[str, Any]") -> Any:
        return self._host.call_slow(f"database.{operation}", {"database": database, **options})


class Api:
    def __init__(self, host: Host, context: "dict[str, Any]") -> None:
        self._host = host
        self._user = Fields(context["user"])
        self.items = context.get("items", [])
        self.job = Fields(context["job"]) if "job" in context else None
        self.http = Http(host)
        self.storage = Storage(host)
        self.database = Database(host)
        self.files = Files(host)
        self.idempotency = Idempotency(host)

    def input(self, key: "str | None" = None, default: Any = None) -> Any:
        value = self._host.call("input", key)
        return default if value is None else value

    def current_user(self) -> Fields:
        return self._user

    def secret(self, name: str) -> Any:
        return self._host.call("secret", name)

    def progress(self, percent: "float | None" = None, message: "str | None" = None) -> None:
        self._host.call("progress", {"percent": percent, "message": message})

    def start_job(self, template: str, input: Any = None, **options: Any) -> Any:
        for name in ("scheduled_for", "start_by"):
            if hasattr(options.get(name), "isoformat"):
                options[name] = options[name].isoformat()
        return self._host.call_slow("start_job", {"template": template, "input": input, **options})

    def publish_event(self, type: str, message: Any = None, **options: Any) -> Any:
        return self._host.call_slow("publish_event", {"type": type, "message": message, **options})

    def send_webhook(self, url: str, **options: Any) -> Any:
        return self._host.call_slow("send_webhook", {"url": url, **options})

    def log(self, *values: Any, **fields: Any) -> None:
        print(*values, *[f"{name}={value!r}" for name, value in fields.items()])
