from uuid import UUID

import structlog
from temporalio import activity

from stepwell.activities.supervision import sustained
from stepwell.effects.notices import send_notice
from stepwell.resources.backend import Backend
from stepwell.resources.notifications import store

log = structlog.get_logger()


class NoticeActivities:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @activity.defn(name="OpenNotice")
    async def open(self, notice_id: str) -> float:
        """The seconds until it is due."""
        async with self._backend.db.connection() as sql:
            return await store.seconds_until_due(sql, UUID(notice_id))

    @activity.defn(name="SendNotice")
    async def send(self, notice_id: str) -> str:
        return await sustained(send_notice(self._backend, UUID(notice_id)))

    @activity.defn(name="CloseNotice")
    async def close(self, notice_id: str, outcome: str) -> str:
        async with self._backend.db.connection() as sql:
            if await store.drop(sql, UUID(notice_id)) and outcome == "abandoned":
                log.error("A failure notice could not be sent, and was given up", id=notice_id)
        return outcome
