"""Wiring workflows and activities to their task queues."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any

import structlog
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from stepwell.activities.background import BackgroundActivities
from stepwell.activities.jobs import JobActivities
from stepwell.activities.messages import Round
from stepwell.activities.reconciler import ReconcilerActivities
from stepwell.activities.runs import RunActivities
from stepwell.activities.supervision import DRAIN_SECONDS, Scrubbing
from stepwell.adapters.temporal import DELIVERY_QUEUE, MAIN_QUEUE, SANDBOX_QUEUE, Temporal
from stepwell.core.errors import Unavailable
from stepwell.core.together import together
from stepwell.effects.outside import Outside
from stepwell.resources.backend import Backend
from stepwell.worker.leases import watch_leases
from stepwell.workflows.delivery import Delivery
from stepwell.workflows.errand import Errand
from stepwell.workflows.job import Job
from stepwell.workflows.reconciler import RECONCILER_ID, Reconciler
from stepwell.workflows.run import AutomationRun
from stepwell.workflows.timers import Firing, Poll

log = structlog.get_logger()

WORKFLOWS = [AutomationRun, Job, Delivery, Firing, Poll, Errand, Reconciler]
# Workflow modules keep no state, so importing them anew for each workflow would buy nothing.
RUNNER = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("stepwell"))

_MAIN_SLOTS = 500
"""Most of these wait on the network. With fewer, parallel steps would wait for each other."""
_DELIVERY_SLOTS = 500
_WATCH_SECONDS = 10


@asynccontextmanager
async def working(backend: Backend) -> AsyncIterator[None]:
    """Take work for as long as this is entered. Waits for Temporal if it is down."""
    client = await _prepare(backend.temporal)
    async with Outside.open(backend) as outside:
        runs = RunActivities(backend, outside)
        jobs = JobActivities(backend, outside)
        background = BackgroundActivities(backend, outside)
        shared: dict[str, Any] = {
            "client": client,
            "interceptors": [Scrubbing()],
            "max_heartbeat_throttle_interval": timedelta(seconds=2),
            # A paused worker's open polls each swallow one delivery until its heartbeat is missed.
            "activity_task_poller_behavior": PollerBehaviorSimpleMaximum(2),
            "graceful_shutdown_timeout": timedelta(seconds=DRAIN_SECONDS),
        }
        main = Worker(
            task_queue=MAIN_QUEUE,
            workflows=WORKFLOWS,
            workflow_runner=RUNNER,
            activities=[
                *(runs.open, runs.settle, runs.close, jobs.open, jobs.check, jobs.close),
                *(background.run_errand, background.fire, background.poll),
                ReconcilerActivities(backend).reconcile,
            ],
            max_concurrent_activities=_MAIN_SLOTS,
            max_concurrent_local_activities=_MAIN_SLOTS,
            max_concurrent_workflow_tasks=_MAIN_SLOTS,
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
            **shared,
        )
        sandboxes = Worker(
            task_queue=SANDBOX_QUEUE,
            activities=[runs.settle, jobs.run],
            max_concurrent_activities=backend.settings.sandbox_slots,
            **shared,
        )
        deliveries = Worker(
            task_queue=DELIVERY_QUEUE,
            activities=[background.attempt_delivery],
            max_concurrent_activities=_DELIVERY_SLOTS,
            **shared,
        )
        async with main, sandboxes, deliveries:
            watch = asyncio.create_task(
                together([_keep_reconciler_running(client), watch_leases(backend)])
            )
            try:
                yield
            finally:
                watch.cancel()
                await asyncio.gather(main.shutdown(), sandboxes.shutdown(), deliveries.shutdown())


async def _prepare(temporal: Temporal) -> Client:
    while True:
        try:
            await temporal.register_search_attributes()
            return await temporal.client()
        except Unavailable as error:
            log.warning("The worker waits for Temporal", cause=str(error))
            await asyncio.sleep(2)


async def _keep_reconciler_running(client: Client) -> None:
    """An operator can terminate it like any other workflow."""
    while True:
        with suppress(RPCError):
            await client.start_workflow(
                Reconciler.run,
                Round(),
                id=RECONCILER_ID,
                task_queue=MAIN_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
        await asyncio.sleep(_WATCH_SECONDS)
