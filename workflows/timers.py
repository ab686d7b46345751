"""The workflows that Temporal Schedules start. Each is given only a definition's id."""

from datetime import datetime

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from stepwell.workflows.calling import execute_quick_activity, start_heartbeating_activity

_NOMINAL_TIME = SearchAttributeKey.for_datetime("TemporalScheduledStartTime")


@workflow.defn(name="Firing")
class Firing:
    @workflow.run
    async def run(self, definition_id: str) -> str:
        info = workflow.info()
        nominal_time: datetime = info.typed_search_attributes.get(_NOMINAL_TIME) or info.start_time
        times = nominal_time.isoformat(), info.workflow_start_time.isoformat()
        return str(await execute_quick_activity("Fire", definition_id, *times, result_type=str))


@workflow.defn(name="Poll")
class Poll:
    @workflow.run
    async def run(self, definition_id: str) -> int:
        return int(await start_heartbeating_activity("Poll", definition_id))
