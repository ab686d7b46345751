"""The reconciler's one activity, and the repairs that it makes."""

from functools import partial

from temporalio import activity

from stepwell.activities.messages import RepairRound
from stepwell.activities.supervision import heartbeating
from stepwell.core.fairness import Share, charged_to
from stepwell.resources.backend import Backend
from stepwell.resources.deliveries import closing as deliveries
from stepwell.resources.executions import chain_store
from stepwell.resources.executions.store import DELIVERIES, JOBS, RUNS
from stepwell.resources.idempotency import store as markers
from stepwell.resources.jobs import transitions
from stepwell.resources.repairs import jobs as repairs
from stepwell.resources.repairs import schedules
from stepwell.resources.repairs.buckets import watch_buckets
from stepwell.resources.repairs.errands import start_late
from stepwell.resources.repairs.executions import Reconciler
from stepwell.resources.repairs.queues import advance_queues
from stepwell.resources.repairs.rounds import Repair, make_round
from stepwell.resources.retention import size_store
from stepwell.resources.retention.service import follow_policy, forget_expired
from stepwell.resources.runs import closing

_EVERY_SIXTH_ROUND = 6
_REPAIRS = Share("repairs")


class ReconcilerActivities:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._stages = stages_of(backend)

    @activity.defn(name="Reconcile")
    async def reconcile(self, last: RepairRound) -> RepairRound:
        with charged_to(_REPAIRS):
            await heartbeating(make_round(self._backend, self._stages, last.number))
        return RepairRound(last.number + 1, self._backend.settings.repair_seconds)


def stages_of(backend: Backend) -> list[list[Repair]]:
    """Return the repairs in stages. The outbox comes first, since accepted work waits for it."""
    kinds = [
        Reconciler(backend, RUNS, closing.stop),
        Reconciler(backend, JOBS, transitions.stop),
        Reconciler(backend, DELIVERIES, deliveries.close),
    ]
    outbox = [
        *(Repair(f"start-{each.kind.table}", each.start_unstarted) for each in kinds),
        Repair("advance-queues", lambda _: advance_queues(backend)),
        Repair("start-errands", lambda _: start_late(backend)),
        Repair("wake-jobs", lambda _: repairs.resend_signals(backend)),
    ]
    others = [
        Repair("restore-schedules", partial(schedules.check_some, backend)),
        Repair("follow-retention", lambda _: follow_policy(backend)),
        Repair("watch-buckets", partial(watch_buckets, backend), _EVERY_SIXTH_ROUND),
        Repair("drop-markers", lambda _: _drop_expired(backend), _EVERY_SIXTH_ROUND),
        Repair("forget-expired", lambda _: forget_expired(backend), _EVERY_SIXTH_ROUND),
        Repair("measure-history", lambda _: _measure_history(backend), _EVERY_SIXTH_ROUND),
        *(Repair(f"close-{each.kind.table}", each.close_ended) for each in kinds),
        *(Repair(f"sweep-{each.kind.table}", each.sweep, _EVERY_SIXTH_ROUND) for each in kinds),
    ]
    return [outbox, others]


async def _drop_expired(backend: Backend) -> None:
    async with backend.db.connection() as sql:
        await markers.drop_expired(sql)
        await chain_store.drop_old_counts(sql)


async def _measure_history(backend: Backend) -> None:
    async with backend.db.connection() as sql:
        await size_store.record_if_due(sql)
