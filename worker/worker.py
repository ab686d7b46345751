"""Wiring workflows and activities to their task queues."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta
from typing import Any, Literal, get_args

import structlog
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from stepwell.activities.background import BackgroundActivities
from stepwell.activities.endings import EndingActivities
from stepwell.activities.jobs import JobActivities
from stepwell.activities.messages import RepairRound
from stepwell.activities.reconciler import ReconcilerActivities
from stepwell.activities.runs import RunActivities
from stepwell.activities.supervision import Supervision
from stepwell.adapters.temporal import (
    DELIVERY_QUEUE,
    JOB_QUEUE,
    MAIN_QUEUE,
    SANDBOX_QUEUE,
    Temporal,
)
from stepwell.core.errors import Unavailable
from stepwell.core.together import together
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.worker.leases import watch_leases
from stepwell.workflows.delivery import Delivery
from stepwell.workflows.errand import Errand
from stepwell.workflows.job import Job
from stepwell.workflows.reconciler import RECONCILER_ID, RECONCILER_SUMMARY, Reconciler
from stepwell.workflows.run import AutomationRun
from stepwell.workflows.timers import Firing, Poll

log = structlog.get_logger()

WORKFLOWS = [AutomationRun, Job, Delivery, Firing, Poll, Errand, Reconciler]
# Temporal's sandbox costs a millisecond for each workflow, so only the replay tests use it.
RUNNER = UnsandboxedWorkflowRunner()

_SLOTS = 500
"""Most tasks wait on the network. With fewer slots, parallel steps would wait for each other."""
_WATCH_SECONDS = 10


Work = Literal["runs", "jobs", "deliveries"]


@asynccontextmanager
async def working(backend: Backend, only: Collection[Work] = ()) -> AsyncIterator[None]:
    """Wait for Temporal, take work for as long as this is entered, and then drain."""
    client = await _prepare(backend.temporal)
    async with WorkerServices.open(backend) as services, AsyncExitStack() as stack:
        queues = _queues(backend, services)
        drain_seconds = backend.settings.drain_seconds
        workers = [
            Worker(
                client,
                workflow_runner=RUNNER,
                interceptors=[Supervision(services.drain)],
                max_concurrent_local_activities=_SLOTS,
                max_concurrent_workflow_tasks=_SLOTS,
                max_heartbeat_throttle_interval=timedelta(seconds=2),
                # A paused worker's open polls each swallow a task until its heartbeat is missed.
                activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
                graceful_shutdown_timeout=timedelta(seconds=drain_seconds + 2),
                **queue,
            )
            for work in dict.fromkeys(only or get_args(Work))
            for queue in queues[work]
        ]
        for worker in workers:
            await stack.enter_async_context(worker)
        watch = asyncio.create_task(
            together([_keep_reconciler_running(client), watch_leases(backend)])
        )
        try:
            yield
        finally:
            watch.cancel()
            services.drain.begin(drain_seconds)
            log.info("The worker is draining", seconds=drain_seconds)
            await asyncio.gather(*(worker.shutdown() for worker in workers))


def _queues(backend: Backend, services: WorkerServices) -> dict[Work, list[dict[str, Any]]]:
    """Return the task queues of each sort of work.

    Each has slots of its own, so a flood of one sort does not hold up the others.
    """
    runs, jobs = RunActivities(backend, services), JobActivities(backend, services)
    background, sandboxes = BackgroundActivities(backend, services), backend.settings.sandbox_slots
    read_ending = EndingActivities(backend).read
    job_transitions = [jobs.open, jobs.check, jobs.close, read_ending]
    deliveries = [background.attempt_delivery, background.close_delivery, read_ending]
    main: list[object] = [
        runs.open,
        runs.settle,
        runs.close,
        ReconcilerActivities(backend).reconcile,
    ]
    main += [background.run_errand, background.fire, background.poll, *job_transitions]
    return {
        "runs": [
            # A Temporal client starts its jobs on this queue too.
            _queue(MAIN_QUEUE, WORKFLOWS, main, _SLOTS),
            _queue(SANDBOX_QUEUE, [], [runs.settle], sandboxes),
        ],
        "jobs": [_queue(JOB_QUEUE, [Job], [jobs.run, *job_transitions], sandboxes)],
        "deliveries": [_queue(DELIVERY_QUEUE, [Delivery], deliveries, _SLOTS)],
    }


def _queue(
    name: str, workflows: Sequence[type], activities: Sequence[object], slots: int
) -> dict[str, Any]:
    return {
        "task_queue": name,
        "workflows": workflows,
        "activities": activities,
        "max_concurrent_activities": slots,
    }


async def _prepare(temporal: Temporal) -> Client:
    while True:
        try:
            await temporal.register_search_attributes()
            return await temporal.client()
        except Unavailable as error:
            log.warning("The worker waits for Temporal", cause=str(error))
            await asyncio.sleep(2)


async def _keep_reconciler_running(client: Client) -> None:
    """Start the reconciler whenever it is not running, since an operator can terminate it."""
    while True:
        with suppress(RPCError):
            await client.start_workflow(
                Reconciler.run,
                RepairRound(),
                id=RECONCILER_ID,
                static_summary=RECONCILER_SUMMARY,
                task_queue=MAIN_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
        await asyncio.sleep(_WATCH_SECONDS)
