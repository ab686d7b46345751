"""The client's methods for events, outbound webhooks and approvals."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from stepwell.client.records import Approval, Delivery, DeliverySummary, Event, EventSummary
from stepwell.client.resource import Id, Resource, call, given, id_of, starting, stream
from stepwell.client.session import Request, W, path_of
from stepwell.client.tracking import Tracking
from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.status import Status


class Events(Tracking[W, Event]):
    _record, _collection = Event, "event-history"

    @call
    async def publish(
        self,
        type: str,
        message: Json = None,
        *,
        metadata: Mapping[str, Json] | None = None,
        idempotency_key: str | None = None,
    ) -> Event:
        body = given(type=type, message=message, metadata=metadata and dict(metadata))
        return await self._one(Event, starting(path_of("events"), body, idempotency_key))

    @call
    async def replay(
        self, event: Id, /, *, only: str | Sequence[str] = (), idempotency_key: str | None = None
    ) -> Event:
        """Publish an event again, and return its new entry.

        With `only`, just the subscriptions of those names hear it.
        """
        request = starting(self._path(event, "replay"), None, idempotency_key)
        names = [only] if isinstance(only, str) else list(only)
        return await self._one(Event, replace(request, query={"only": names}))

    @stream
    def list(
        self,
        *,
        type: str | None = None,
        metadata: Mapping[str, Json] | None = None,
        since: datetime | None = None,
    ) -> AsyncIterator[EventSummary]:
        """List events, newest first."""
        pairs = [f"{key}={as_text(value)}" for key, value in (metadata or {}).items()]
        path = path_of(self._collection)
        return self._each(EventSummary, path, type=type, metadata=pairs, since=since)


class Webhooks(Tracking[W, Delivery]):
    _record, _collection = Delivery, "webhooks"

    @call
    async def send(
        self,
        url: str,
        body: Json = None,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        metadata: Mapping[str, Json] | None = None,
        max_retries: int | None = None,
        timeout: float | None = None,
        keep_request: bool | None = None,
        mask_details: Sequence[str] | None = None,
        signing_secret: str | None = None,
        url_secret: str | None = None,
        proxy: str | None = None,
        idempotency_key: str | None = None,
    ) -> Delivery:
        """Send an outbound webhook.

        What is left out has the server's default. The two secrets are given by name.
        """
        request = given(
            url=url,
            body=body,
            method=method,
            headers=headers and dict(headers),
            metadata=metadata and dict(metadata),
            max_retries=max_retries,
            timeout=timeout,
            keep_request=keep_request,
            mask_details=mask_details,
            signing_secret=signing_secret,
            url_secret=url_secret,
            proxy=proxy,
        )
        return await self._one(Delivery, starting(path_of("webhooks"), request, idempotency_key))

    @call
    async def cancel(self, delivery: Id, /) -> Delivery:
        return await self._act(delivery, "cancel", is_repeatable=True)

    @call
    async def resend(self, delivery: Id, /, *, idempotency_key: str | None = None) -> Delivery:
        """Send the same request again, and return the new delivery."""
        request = starting(self._path(delivery, "resend"), None, idempotency_key)
        return await self._one(Delivery, request)

    @call
    async def delete(self, delivery: Id, /) -> Delivery:
        """Take a delivery out of lists. It ends if it is still deleted when its next try is due."""
        return await self._delete(delivery)

    @call
    async def restore(self, delivery: Id, /) -> Delivery:
        return await self._act(delivery, "restore")

    @stream
    def list(
        self, *, host: str | None = None, status: Status | None = None
    ) -> AsyncIterator[DeliverySummary]:
        """List deliveries, newest first."""
        return self._each(DeliverySummary, path_of("webhooks"), host=host, status=status)


class Approvals(Resource[W]):
    @stream
    def list(self) -> AsyncIterator[Approval]:
        """List the approvals that are waiting for you."""
        return self._each(Approval, path_of("approvals"))

    @call
    async def get(self, approval: Id, /) -> Approval:
        return await self._one(Approval, Request("GET", path_of("approvals", id_of(approval))))

    @call
    async def approve(self, approval: Id, /, comment: str | None = None) -> Approval:
        return await self._decide(approval, "approve", comment)

    @call
    async def reject(self, approval: Id, /, comment: str | None = None) -> Approval:
        return await self._decide(approval, "reject", comment)

    async def _decide(self, approval: Id, verb: str, comment: str | None) -> Approval:
        path = path_of("approvals", id_of(approval), verb)
        return await self._one(Approval, Request("POST", path, given(comment=comment)))
