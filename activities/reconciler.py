from datetime import UTC, datetime, timedelta

from temporalio import activity

from stepwell.activities.messages import Round
from stepwell.activities.supervision import sustained
from stepwell.resources.backend import Backend
from stepwell.resources.deliveries import closing as deliveries
from stepwell.resources.errands.repairs import start_late
from stepwell.resources.executions.reconciler import Reconciler
from stepwell.resources.executions.store import DELIVERIES, JOBS, RUNS
from stepwell.resources.idempotency import store as markers
from stepwell.resources.jobs import repairs, transitions
from stepwell.resources.retention.service import follow_policy
from stepwell.resources.runs import closing
from stepwell.resources.timers import syncing

_SEARCH_LAG = timedelta(minutes=1)
_FIRST_LOOK_BACK = timedelta(days=1)
_SWEEP_EVERY = 6


class ReconcilerActivities:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reconcilers = [
            Reconciler(backend, RUNS, closing.stop),
            Reconciler(backend, JOBS, transitions.stop),
            Reconciler(backend, DELIVERIES, deliveries.close),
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
        await repairs.resend_signals(self._backend)
        await start_late(self._backend)
        await follow_policy(self._backend)
        swept["timers"] = await syncing.check_some(self._backend, swept.get("timers", 0))
        if last.number % _SWEEP_EVERY == 0:
            for each in self._reconcilers:
                swept[each.kind.table] = await each.sweep(swept.get(each.kind.table, 0))
            async with self._backend.db.connection() as sql:
                await markers.drop_expired(sql)
        return Round(now.isoformat(), swept, last.number + 1)
