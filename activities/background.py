"""The activities of errands, timers and deliveries."""

from datetime import datetime
from uuid import UUID

from temporalio import activity

from stepwell.activities.messages import Turn
from stepwell.activities.supervision import sustained
from stepwell.effects.deliveries import Courier
from stepwell.effects.errands import run_errand
from stepwell.effects.outside import Outside
from stepwell.effects.polling import poll_once
from stepwell.resources.backend import Backend
from stepwell.resources.timers.firing import fire_on_time


class BackgroundActivities:
    def __init__(self, backend: Backend, outside: Outside) -> None:
        self._backend = backend
        self._outside = outside
        self._courier = Courier(backend, outside)

    @activity.defn(name="RunErrand")
    async def run_errand(self, errand_id: str) -> float | None:
        return await sustained(run_errand(self._backend, self._outside, UUID(errand_id)))

    @activity.defn(name="Fire")
    async def fire(self, definition_id: str, nominal_time: str) -> str:
        return await fire_on_time(
            self._backend, UUID(definition_id), datetime.fromisoformat(nominal_time)
        )

    @activity.defn(name="Poll")
    async def poll(self, definition_id: str) -> int:
        return await sustained(poll_once(self._backend, self._outside, UUID(definition_id)))

    @activity.defn(name="AttemptDelivery")
    async def attempt_delivery(self, delivery_id: str) -> Turn:
        progress = await sustained(self._courier.attempt(UUID(delivery_id)))
        return Turn(progress.status, seconds=progress.wait)
