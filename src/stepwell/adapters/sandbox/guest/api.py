"""The `api` object.

This also runs in the light runtime, where it shares its globals with the user's code. So it keeps
to that subset of Python, and its names begin with an underscore.
"""

import json as _json
from typing import Any as _Any


def _to_json(value: _Any) -> str:
    return _json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


class _Fields:
    def __init__(self, fields: "dict[str, _Any]") -> None:
        self._fields = fields
        for name, value in fields.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return repr(self._fields)


class _Host:
    """Calls to the worker, which checks each one against the executor's rights."""

    def __init__(self, ask: _Any, ask_async: _Any) -> None:
        self._ask = ask
        self._ask_async = ask_async
        self.is_async = False

    def call(self, name: str, *arguments: _Any) -> _Any:
        return self._unwrap(self._ask(name, _to_json(arguments)))

    def call_slow(self, name: str, *arguments: _Any) -> _Any:
        """Under an `async def main`, the result is to be awaited."""
        if self.is_async:
            return self._call_async(name, _to_json(arguments))
        return self.call(name, *arguments)

    async def _call_async(self, name: str, arguments: str) -> _Any:
        return self._unwrap(await self._ask_async(name, arguments))

    def _unwrap(self, answer: _Any) -> _Any:
        if "error" not in answer:
            return answer["value"]
        if answer["error"]["code"] == "no_access":
            raise PermissionError(answer["error"]["message"])
        raise RuntimeError(answer["error"]["message"])


class _Http:
    def __init__(self, host: _Host) -> None:
        self._host = host

    def request(self, method: str, url: str, **options: _Any) -> _Any:
        return self._host.call_slow("http", method, url, options)

    def get(self, url: str, **options: _Any) -> _Any:
        return self.request("GET", url, **options)

    def post(self, url: str, **options: _Any) -> _Any:
        return self.request("POST", url, **options)

    def put(self, url: str, **options: _Any) -> _Any:
        return self.request("PUT", url, **options)

    def patch(self, url: str, **options: _Any) -> _Any:
        return self.request("PATCH", url, **options)

    def delete(self, url: str, **options: _Any) -> _Any:
        return self.request("DELETE", url, **options)


class _Api:
    def __init__(self, host: _Host, context: "dict[str, _Any]") -> None:
        self._host = host
        self._user = _Fields(context["user"])
        self.items = context.get("items", [])
        self.job = _Fields(context["job"]) if "job" in context else None
        self.http = _Http(host)

    def input(self, key: "str | None" = None, default: _Any = None) -> _Any:
        value = self._host.call("input", key)
        return default if value is None else value

    def current_user(self) -> _Fields:
        return self._user

    def secret(self, name: str) -> _Any:
        return self._host.call("secret", name)

    def log(self, *values: _Any, **fields: _Any) -> None:
        print(*values, *[f"{name}={value!r}" for name, value in fields.items()])
