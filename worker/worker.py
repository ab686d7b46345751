"""Wiring workflows and activities to their task queues."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, get_args
from uuid import uuid4

import structlog
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError
from temporalio.worker import (
    PollerBehaviorSimpleMaximum,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerTuner,
)

from stepwell.activities.background import BackgroundActivities
from stepwell.activities.endings import EndingActivities
from stepwell.activities.jobs import JobActivities
from stepwell.activities.messages import RepairRound
from stepwell.activities.reconciler import ReconcilerActivities
from stepwell.activities.runs import RunActivities
from stepwell.activities.supervision import Supervision
from stepwell.adapters.temporal import (
    DELIVERY_QUEUE,
    ERRAND_QUEUE,
    JOB_QUEUE,
    MAIN_QUEUE,
    SANDBOX_QUEUE,
    TIMER_QUEUE,
    Temporal,
)
from stepwell.core.errors import Unavailable
from stepwell.core.together import together
from stepwell.effects.services import WorkerServices
from stepwell.effects.slots import DELIVERY_SLOTS, Lane
from stepwell.resources.backend import Backend
from stepwell.resources.payloads.filing import keep_marking
from stepwell.resources.workers import store as workers
from stepwell.worker.lanes import Lanes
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
        queues = _queues(backend, services, only or get_args(Work))
        drain_seconds = backend.settings.drain_seconds
        shared: dict[str, Any] = {
            "interceptors": [Supervision(services.drain)],
            "graceful_shutdown_timeout": timedelta(seconds=drain_seconds + 2),
        }

        def lane_worker(lane: Lane, tuner: WorkerTuner) -> Worker:
            return Worker(
                client,
                task_queue=lane.name,
                activities=queues[lane.queue].activities,
                tuner=tuner,
                # A flood's heartbeats are most of what it costs Temporal while it waits.
                max_heartbeat_throttle_interval=timedelta(seconds=5),
                activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
                **shared,
            )

        lanes = Lanes(backend, services.slots, list(queues), lane_worker)
        polling = [_worker(client, name, queue, shared) for name, queue in queues.items()]
        for worker in polling:
            await stack.enter_async_context(worker)
        watch = asyncio.create_task(
            together(
                [
                    _stay_in_touch(backend, client, list(queues)),
                    watch_leases(backend),
                    keep_marking(backend, "worker"),
                    lanes.watch(),
                ]
            )
        )
        try:
            yield
        finally:
            watch.cancel()
            services.drain.begin(drain_seconds)
            log.info("The worker is draining", seconds=drain_seconds)
            await asyncio.gather(lanes.shutdown(), *(worker.shutdown() for worker in polling))


@dataclass(frozen=True)
class _Queue:
    workflows: Sequence[type]
    activities: Sequence[Callable[..., Any]]
    slots: int = _SLOTS


def _queues(
    backend: Backend, services: WorkerServices, sorts: Collection[Work]
) -> dict[str, _Queue]:
    """Return the task queues for these sorts of work, by name.

    Each has slots of its own, so a flood of one sort does not hold up the others.
    """
    runs, jobs = RunActivities(backend, services), JobActivities(backend, services)
    background, settings = BackgroundActivities(backend, services), backend.settings
    read_ending = EndingActivities(backend).read
    job_transitions: list[Any] = [jobs.open, jobs.begin, jobs.check, jobs.close, read_ending]
    timers: list[Any] = [background.fire, ReconcilerActivities(backend).reconcile]
    errands: list[Any] = [background.run_errand, background.poll]
    queues = {TIMER_QUEUE: _Queue([Firing, Reconciler], timers)}
    if "runs" in sorts:
        # A Temporal client starts its jobs on the main queue. Earlier releases used it for timers
        # and errands too, and those may still be running.
        main: list[Any] = [runs.open, runs.settle, runs.close, *job_transitions, *timers, *errands]
        queues[MAIN_QUEUE] = _Queue(WORKFLOWS, main, settings.run_slots)
        queues[SANDBOX_QUEUE] = _Queue([], [runs.settle], settings.sandbox_slots)
        queues[ERRAND_QUEUE] = _Queue([Errand, Poll], errands)
    if "jobs" in sorts:
        queues[JOB_QUEUE] = _Queue([Job], [jobs.run, *job_transitions], settings.sandbox_slots)
    if "deliveries" in sorts:
        sending: list[Any] = [background.attempt_delivery, background.close_delivery, read_ending]
        queues[DELIVERY_QUEUE] = _Queue([Delivery], sending, DELIVERY_SLOTS)
    return queues


def _worker(client: Client, name: str, queue: _Queue, shared: dict[str, Any]) -> Worker:
    # A leg that runs locally holds its workflow's task, and a slot for each.
    local_slots = max(queue.slots, _SLOTS)
    return Worker(
        client,
        task_queue=name,
        workflows=queue.workflows,
        activities=queue.activities,
        workflow_runner=RUNNER,
        max_concurrent_activities=queue.slots,
        max_concurrent_local_activities=local_slots,
        max_concurrent_workflow_tasks=local_slots,
        max_cached_workflows=2 * local_slots,
        max_heartbeat_throttle_interval=timedelta(seconds=2),
        # A paused worker's open polls each swallow a task until its heartbeat is missed.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        **shared,
    )


async def _prepare(temporal: Temporal) -> Client:
    while True:
        try:
            await temporal.register_search_attributes()
            return await temporal.client()
        except Unavailable as error:
            log.warning("The worker waits for Temporal", cause=str(error))
            await asyncio.sleep(2)


async def _stay_in_touch(backend: Backend, client: Client, queues: list[str]) -> None:
    """Keep the reconciler running, since an operator can terminate it, and report being up."""
    worker_id = uuid4()
    while True:
        with suppress(RPCError, Unavailable):
            await client.start_workflow(
                Reconciler.run,
                RepairRound(),
                id=RECONCILER_ID,
                static_summary=RECONCILER_SUMMARY,
                task_queue=TIMER_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
            async with backend.db.connection() as sql:
                await workers.report_up(sql, worker_id, queues)
        await asyncio.sleep(_WATCH_SECONDS)
