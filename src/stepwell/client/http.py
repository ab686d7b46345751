"""A client for any route of the HTTP API, in plain JSON. The command line is built on it."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from stepwell.client.errors import ApiError as ApiError
from stepwell.client.location import url_and_key
from stepwell.client.session import Request, Session, payload_request
from stepwell.client.wire import Blocking, complete, drain
from stepwell.core.definitions.shown import has_own_id
from stepwell.core.jsonvalue import Json

_RETRIES = 2
"""There are few retries, because somebody is waiting to hear that the server is down."""


class Client:
    def __init__(
        self, url: str, api_key: str, retries: int = _RETRIES, timeout: float = 300
    ) -> None:
        self.url = url
        self._session = Session(Blocking, url, api_key, retries, timeout)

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
        request = Request(method, path, body, query, idempotency_key=idempotency_key)
        return complete(self._session.ask(request))

    def upload(self, method: str, path: str, file: BinaryIO, /, **query: Any) -> Json:
        return complete(self._session.ask(Request(method, path, query=query, file=file)))

    def download(self, path: str, file: BinaryIO, /, **query: Any) -> None:
        complete(self._session.download(path, file, **query))

    def get(self, path: str, /, **query: Any) -> Json:
        return self.request("GET", path, **query)

    def whole(self, url: str) -> Json:
        """Return all of a value that a record has omitted."""
        return complete(self._session.ask(payload_request(url, whole=True)))

    def download_whole(self, url: str, file: BinaryIO) -> None:
        """Write all of a value that a record has omitted into a file, as JSON."""
        request = payload_request(url, whole=True)
        self.download(request.path, file, **request.query)

    def each(self, path: str, /, **query: Any) -> Iterator[Json]:
        """Yield every item of a list, page after page."""
        for page in drain(self._session.pages(path, **query)):
            yield from page["items"]


def document_in(view: dict[str, Json]) -> dict[str, Json]:
    """Return a definition as `apply` takes it, without what the server shows beside it."""
    beside = ("id", "version", "createdAt", "updatedAt", "deletedAt", "schedule", "hook")
    own_id = {"id": view["id"]} if has_own_id(view) else {}
    return {key: value for key, value in view.items() if key not in beside} | own_id
