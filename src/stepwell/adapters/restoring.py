"""What is done to Temporal after PostgreSQL has been restored, and at no other time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from temporalio.common import TypedSearchAttributes, WorkflowIDConflictPolicy
from temporalio.service import RPCError

from stepwell.adapters.temporal import ROOT_ID, Labels, Temporal, reaching, unless_absent
from stepwell.core.jsonvalue import Json

_PATIENCE = timedelta(seconds=30)
_RECONCILER_ID = "stepwell-reconciler"


@dataclass(frozen=True)
class Restoring:
    """Each method raises Unavailable if Temporal does not answer."""

    temporal: Temporal

    async def has_worker(self) -> bool:
        """Only a live worker answers a query. Temporal's list of pollers has dead ones too."""
        client = await self.temporal.client()
        reconciler = client.get_workflow_handle(_RECONCILER_ID)
        try:
            await reconciler.query("__stack_trace", rpc_timeout=timedelta(seconds=3))
        except RPCError:
            return False
        return True

    async def start_afresh(
        self, type_: str, id_: str, argument: Json, labels: Labels, task_queue: str, details: str
    ) -> None:
        """In place of whatever has this id, running or not."""
        client = await self.temporal.client()
        with reaching():
            await client.start_workflow(
                type_,
                argument,
                id=id_,
                task_queue=task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
                search_attributes=TypedSearchAttributes(labels.pairs()),
                static_summary=f"`{labels.definition}`",
                static_details=details,
                rpc_timeout=_PATIENCE,
            )

    async def end_executions_but(self, workflow_ids: Collection[str]) -> int:
        """A direct start that no worker has opened yet has no labels, and so is left to run."""
        client, ended = await self.temporal.client(), 0
        query = f"ExecutionStatus = 'Running' AND {ROOT_ID.name} IS NOT NULL"
        with reaching():
            async for each in client.list_workflows(query, rpc_timeout=_PATIENCE):
                if each.id not in workflow_ids:
                    with unless_absent():
                        await client.get_workflow_handle(each.id).terminate(
                            reason="The restored database does not have it open.",
                            rpc_timeout=_PATIENCE,
                        )
                        ended += 1
        return ended

    async def delete_schedules_but(self, definition_ids: Collection[UUID]) -> int:
        client, deleted = await self.temporal.client(), 0
        kept = {f"schedule-{id_}" for id_ in definition_ids}
        with reaching():
            async for each in await client.list_schedules(rpc_timeout=_PATIENCE):
                note = each.schedule and each.schedule.state.note
                if each.id not in kept and (note or "").startswith("Kept by Stepwell"):
                    with unless_absent():
                        await client.get_schedule_handle(each.id).delete(rpc_timeout=_PATIENCE)
                        deleted += 1
        return deleted
