"""A small client of the HTTP API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import httpx

from stepwell.client.location import url_and_key
from stepwell.core.errors import SetupError
from stepwell.core.jsonvalue import Json, encode


class ApiError(Exception):
    """The server refused, with this problem document."""

    def __init__(self, problem: dict[str, Json]) -> None:
        super().__init__(problem["detail"])
        self.problem = problem


class Client:
    def __init__(self, url: str, api_key: str) -> None:
        self.url = url
        self._http = httpx.Client(
            base_url=url,
            headers={
                "Authorization": f"Bearer {api_key.strip()}",
                "Content-Type": "application/json",
            },
            timeout=httpx.Timeout(300, connect=5),
            # A proxy from the environment cannot reach this machine's loopback.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    @classmethod
    def from_environment(cls) -> "Client":
        return cls(*url_and_key())

    def request(
        self,
        method: str,
        path: str,
        /,
        body: Json = None,
        *,
        idempotency_key: str | None = None,
        **query: Any,
    ) -> Json:
        with self._reaching():
            response = self._http.request(
                method,
                path,
                content=None if body is None else encode(body),
                params={key: value for key, value in query.items() if value is not None},
                headers={b"Idempotency-Key": idempotency_key.encode()} if idempotency_key else None,
            )
        return self._read(response)

    def upload(self, method: str, path: str, file: BinaryIO, /, **query: Any) -> Json:
        params = {key: value for key, value in query.items() if value is not None}
        with self._reaching():
            return self._read(
                self._http.request(
                    method,
                    path,
                    content=file,
                    params=params,
                    headers={"Content-Type": "application/octet-stream"},
                )
            )

    def download(self, path: str, file: BinaryIO) -> None:
        with self._reaching(), self._http.stream("GET", path) as response:
            if not response.is_success:
                response.read()
                self._read(response)
            file.writelines(response.iter_bytes())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            raise SetupError(f"Cannot reach Stepwell at {self.url}: {error}.") from None

    def _read(self, response: httpx.Response) -> Json:
        if response.status_code == 204:
            return None
        content_type = response.headers.get("content-type", "")
        if content_type == "application/problem+json":
            raise ApiError(response.json())
        if not response.is_success or content_type != "application/json":
            raise SetupError(
                f"{self.url} answered {response.status_code}, and not as Stepwell does."
            )
        return response.json()

    def get(self, path: str, /, **query: Any) -> Json:
        return self.request("GET", path, **query)

    def each(self, path: str, /, **query: Any) -> Iterator[Json]:
        """Every item of a list, page after page."""
        while True:
            page = self.get(path, **query)
            yield from page["items"]
            if page["nextCursor"] is None:
                return
            query["cursor"] = page["nextCursor"]


def document_in(view: dict[str, Json]) -> dict[str, Json]:
    """A definition as `apply` takes it, without what the server shows beside it."""
    beside = ("id", "version", "createdAt", "updatedAt", "deletedAt", "schedule", "hook")
    return {key: value for key, value in view.items() if key not in beside}
