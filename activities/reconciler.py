from datetime import UTC, datetime, timedelta

from temporalio import activity

from stepwell.activities.messages import Round
from stepwell.activities.supervision import sustained
from stepwell.resources.backend import Backend
from stepwell.resources.executions.reconciler import Reconciler
from stepwell.resources.executions.store import JOBS, RUNS
from stepwell.resources.runs import store as runs

_SEARCH_LAG = timedelta(minutes=1)
_FIRST_LOOK_BACK = timedelta(days=1)
_SWEEP_EVERY = 6


class ReconcilerActivities:
    def __init__(self, backend: Backend) -> None:
        self._reconcilers = [
            Reconciler(backend, RUNS, runs.close),
            Reconciler(backend, JOBS, JOBS.close_if_open),
        ]

    @activity.defn(name="Reconcile")
    async def reconcile(self, last: Round) -> Round:
        return await sustained(self._round(last))

    async def _round(self, last: Round) -> Round:
        now, swept = datetime.now(UTC), dict(last.swept)
        since = datetime.fromisoformat(last.since) if last.since else now - _FIRST_LOOK_BACK
        for each in self._reconcilers:
            await each.close_ended(since - _SEARCH_LAG)
            await each.start_unstarted()
            if last.number % _SWEEP_EVERY == 0:
                swept[each.kind.table] = await each.sweep(swept.get(each.kind.table, 0))
        return Round(now.isoformat(), swept, last.number + 1)
