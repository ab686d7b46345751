"""The activities of errands, timers and deliveries."""

from datetime import datetime
from uuid import UUID

from temporalio import activity

from stepwell.activities.endings import INTERRUPTIONS
from stepwell.activities.messages import CloseRequest, Readiness
from stepwell.activities.supervision import heartbeating
from stepwell.core.fairness import Share, charged_to
from stepwell.effects.deliveries import DeliverySender
from stepwell.effects.errands import run_errand
from stepwell.effects.polling import poll_once
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.deliveries import closing
from stepwell.resources.executions.store import DELIVERIES
from stepwell.resources.timers.firing import fire_on_time

_FIRINGS = Share("firings", "high")


class BackgroundActivities:
    def __init__(self, backend: Backend, services: WorkerServices) -> None:
        self._backend = backend
        self._services = services
        self._sender = DeliverySender(backend, services)

    @activity.defn(name="RunErrand")
    async def run_errand(self, errand_id: str, share_key: str | None = None) -> float | None:
        with charged_to(Share(f"errand/{share_key or activity.info().priority.fairness_key}")):
            return await heartbeating(run_errand(self._backend, self._services, UUID(errand_id)))

    @activity.defn(name="Fire")
    async def fire(self, definition_id: str, nominal_time: str, reached_at: str) -> str:
        times = map(datetime.fromisoformat, (nominal_time, reached_at))
        with charged_to(_FIRINGS):
            return await fire_on_time(self._backend, UUID(definition_id), *times)

    @activity.defn(name="Poll")
    async def poll(self, definition_id: str) -> int:
        with charged_to(Share(f"poll/{definition_id}")):
            return await heartbeating(poll_once(self._backend, self._services, UUID(definition_id)))

    @activity.defn(name="AttemptDelivery")
    async def attempt_delivery(self, delivery_id: str) -> Readiness:
        queue = activity.info().task_queue
        following = await heartbeating(self._sender.attempt(UUID(delivery_id), queue))
        return Readiness(following.status, seconds=following.wait)

    @activity.defn(name="CloseDelivery")
    async def close_delivery(self, request: CloseRequest) -> str:
        async with changing(self._backend) as change:
            await closing.close(change, UUID(request.id), *INTERRUPTIONS[request.reason])
            return (await DELIVERIES.get(change.sql, UUID(request.id))).status
