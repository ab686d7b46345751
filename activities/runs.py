from typing import Any
from uuid import UUID

from temporalio import activity

from stepwell.activities.messages import Closing, LegRequest, LegResult, Opened
from stepwell.activities.opening import ENDINGS, row_for
from stepwell.activities.supervision import sustained
from stepwell.core.definitions.automation import Automation
from stepwell.effects.legs import settle_leg
from stepwell.effects.outside import Outside
from stepwell.resources.backend import Backend
from stepwell.resources.definitions.store import parse
from stepwell.resources.executions.starting import labels_of
from stepwell.resources.executions.store import RUNS
from stepwell.resources.runs import accepting, service, store


class RunActivities:
    def __init__(self, backend: Backend, outside: Outside) -> None:
        self._backend = backend
        self._outside = outside

    @activity.defn(name="OpenRun")
    async def open(self, argument: Any, first_run_id: str) -> Opened:
        run = await row_for(
            self._backend, RUNS, "automation", accepting.start, argument, first_run_id
        )
        async with self._backend.db.connection() as sql:
            await store.begin_if_ready(sql, run["id"])
            graph = parse(await store.spec_of(sql, run), Automation).body.graph
        return Opened(
            str(run["id"]), run["status"], labels_of(RUNS, run), list(graph.nodes.values())
        )

    @activity.defn(name="RunSteps")
    async def settle(self, leg: LegRequest) -> LegResult:
        outcomes = await sustained(
            settle_leg(self._backend, self._outside, UUID(leg.run_id), leg.steps)
        )
        return LegResult(outcomes or {}, is_run_closed=outcomes is None)

    @activity.defn(name="CloseRun")
    async def close(self, closing: Closing) -> str:
        """The run's final status, which may be one that it had already."""
        id_ = UUID(closing.id)
        async with self._backend.db.transaction() as sql:
            ending = ENDINGS.get(closing.reason) or await service.verdict(sql, id_)
            await store.close(sql, id_, *ending)
            return str((await RUNS.get(sql, id_))["status"])
