"""Bringing Temporal in line with PostgreSQL after a restore, and at no other time."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.common import TypedSearchAttributes, WorkflowIDConflictPolicy
from temporalio.service import RPCError

from stepwell.adapters.temporal import (
    DELIVERY_QUEUE,
    JOB_QUEUE,
    MAIN_QUEUE,
    ROOT_ID,
    Labels,
    Temporal,
    outages_as_unavailable,
    unless_absent,
)
from stepwell.core.jsonvalue import Json

_RPC_TIMEOUT = timedelta(seconds=30)
_TIME_TO_TAKE_A_TASK = timedelta(seconds=3)


@dataclass(frozen=True)
class Restoring:
    """The calls to Temporal that follow a restore. Each raises Unavailable if it gets no answer."""

    temporal: Temporal

    async def has_worker(self) -> bool:
        """Tell whether any worker is alive, whichever work it takes."""
        queues = (MAIN_QUEUE, JOB_QUEUE, DELIVERY_QUEUE)
        return any(await asyncio.gather(*map(self._has_worker_on, queues)))

    async def _has_worker_on(self, task_queue: str) -> bool:
        """Offer a task, and see if it is taken. Temporal's list of pollers has dead ones too."""
        client, id_ = await self.temporal.client(), f"worker-check-{uuid4()}"
        with outages_as_unavailable():
            # No worker knows this type, so the one that takes it runs nothing.
            check = await client.start_workflow(
                "WorkerCheck",
                id=id_,
                task_queue=task_queue,
                execution_timeout=_TIME_TO_TAKE_A_TASK,
                rpc_timeout=_RPC_TIMEOUT,
            )
            try:
                async for event in check.fetch_history_events(wait_new_event=True):
                    if event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_STARTED:
                        return True
                return False
            finally:
                with suppress(RPCError):  # If it stays, it only shows as timed out.
                    await client.workflow_service.delete_workflow_execution(
                        DeleteWorkflowExecutionRequest(
                            namespace=client.namespace,
                            workflow_execution=WorkflowExecution(workflow_id=id_),
                        )
                    )

    async def start_afresh(
        self, type_: str, id_: str, argument: Json, labels: Labels, task_queue: str, details: str
    ) -> None:
        """Start a workflow in place of whatever has this id, running or not."""
        client = await self.temporal.client()
        with outages_as_unavailable():
            await client.start_workflow(
                type_,
                argument,
                id=id_,
                task_queue=task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
                search_attributes=TypedSearchAttributes(labels.pairs()),
                static_summary=f"`{labels.definition}`",
                static_details=details,
                rpc_timeout=_RPC_TIMEOUT,
            )

    async def end_executions_but(self, workflow_ids: Collection[str]) -> int:
        """Terminate all running executions but the given ones, and return how many.

        A direct start that no worker has opened yet has no labels, and so is left to run.
        """
        client, ended = await self.temporal.client(), 0
        query = f"ExecutionStatus = 'Running' AND {ROOT_ID.name} IS NOT NULL"
        with outages_as_unavailable():
            async for each in client.list_workflows(query, rpc_timeout=_RPC_TIMEOUT):
                if each.id not in workflow_ids:
                    with unless_absent():
                        await client.get_workflow_handle(each.id).terminate(
                            reason="The restored database does not have it open.",
                            rpc_timeout=_RPC_TIMEOUT,
                        )
                        ended += 1
        return ended

    async def delete_schedules_but(self, definition_ids: Collection[UUID]) -> int:
        client, deleted = await self.temporal.client(), 0
        kept = {f"schedule-{id_}" for id_ in definition_ids}
        with outages_as_unavailable():
            async for each in await client.list_schedules(rpc_timeout=_RPC_TIMEOUT):
                note = each.schedule and each.schedule.state.note
                if each.id not in kept and (note or "").startswith("Kept by Stepwell"):
                    with unless_absent():
                        await client.get_schedule_handle(each.id).delete(rpc_timeout=_RPC_TIMEOUT)
                        deleted += 1
        return deleted
