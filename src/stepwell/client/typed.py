"""The two clients that users create, one blocking and one asynchronous."""

from typing import Any, Self

from stepwell.client.data import Files, Rows, Storage
from stepwell.client.definitions import Definitions, Secrets
from stepwell.client.executions import Jobs, Runs
from stepwell.client.incidents import Incidents
from stepwell.client.location import url_and_key
from stepwell.client.messages import Approvals, Events, Webhooks
from stepwell.client.payloads import Payloads
from stepwell.client.resource import Resource, call
from stepwell.client.session import Request, Session, W
from stepwell.client.wire import Awaiting, Blocking
from stepwell.core.jsonvalue import Json


class _Client(Resource[W]):
    _wire: type[W]

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retries: int = 6
    ) -> None:
        """Make a client of the server at `url`.

        What is left out comes from STEPWELL_URL and STEPWELL_API_KEY, or from the local stack.
        """
        super().__init__(session := Session(self._wire, *url_and_key(url, api_key), retries))
        self.jobs: Jobs[W] = Jobs(session)
        self.runs: Runs[W] = Runs(session)
        self.events: Events[W] = Events(session)
        self.webhooks: Webhooks[W] = Webhooks(session)
        self.payloads: Payloads[W] = Payloads(session)
        self.approvals: Approvals[W] = Approvals(session)
        self.incidents: Incidents[W] = Incidents(session)
        self.definitions: Definitions[W] = Definitions(session)
        self.secrets: Secrets[W] = Secrets(session)
        self.rows: Rows[W] = Rows(session)
        self.files: Files[W] = Files(session)
        self.storage: Storage[W] = Storage(session)

    @call
    async def request(self, method: str, path: str, /, body: Json = None, **query: Any) -> Json:
        """Call any other route, with plain JSON both ways."""
        return await self._session.ask(Request(method, path, body, query))


class Stepwell(_Client[Blocking]):
    """The client whose methods block. Threads may share it."""

    _wire = Blocking

    def close(self) -> None:
        self._session.wire.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStepwell(_Client[Awaiting]):
    """The asynchronous client. It has the same methods, for `await` and `async for`."""

    _wire = Awaiting

    async def aclose(self) -> None:
        await self._session.wire.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
