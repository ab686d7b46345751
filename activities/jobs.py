from typing import Any
from uuid import UUID

from temporalio import activity

from stepwell.activities.messages import Closing, Opened
from stepwell.activities.opening import ENDINGS, row_for
from stepwell.activities.supervision import sustained
from stepwell.effects.attempts import run_attempt
from stepwell.effects.outside import Outside
from stepwell.resources.backend import Backend
from stepwell.resources.executions.starting import labels_of
from stepwell.resources.executions.store import JOBS
from stepwell.resources.jobs import service


class JobActivities:
    def __init__(self, backend: Backend, outside: Outside) -> None:
        self._backend = backend
        self._outside = outside

    @activity.defn(name="OpenJob")
    async def open(self, argument: Any, first_run_id: str) -> Opened:
        job = await row_for(self._backend, JOBS, "template", service.start, argument, first_run_id)
        return Opened(str(job["id"]), job["status"], labels_of(JOBS, job))

    @activity.defn(name="RunComponent")
    async def run(self, job_id: str) -> str:
        return await sustained(run_attempt(self._backend, self._outside, UUID(job_id)))

    @activity.defn(name="CloseJob")
    async def close(self, closing: Closing) -> str:
        id_ = UUID(closing.id)
        async with self._backend.db.transaction() as sql:
            await JOBS.close_if_open(sql, id_, *ENDINGS[closing.reason])
            return str((await JOBS.get(sql, id_))["status"])
