"""The tools that start, inspect, retry and cancel runs and jobs."""

from abc import abstractmethod
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from stepwell.api.mcp.fitting import fields_of, selected, url_within_omitted
from stepwell.api.mcp.tool import Cursor, McpTool, ToolContext, window
from stepwell.api.payloads import PayloadAddress
from stepwell.api.routes.jobs import CANCEL_WAIT_SECONDS
from stepwell.core.base_definition import Name
from stepwell.core.jsonvalue import Json
from stepwell.core.model import is_input
from stepwell.core.status import Status
from stepwell.core.versions import VersionName
from stepwell.core.view import View
from stepwell.resources.jobs import accepting as accepting_jobs
from stepwell.resources.jobs import actions as job_actions
from stepwell.resources.jobs import service as jobs
from stepwell.resources.runs import accepting as accepting_runs
from stepwell.resources.runs import service as runs
from stepwell.resources.runs.retrying import RetryRequest, retry
from stepwell.resources.runs.views import RunView, StepView

_LOG_LINES = 200
_IN_LISTS = (
    "id",
    "automation",
    "agent",
    "template",
    "status",
    "warningCount",
    "createdAt",
    "finishedAt",
)

Id = Annotated[UUID, Field(strict=False)]
AnyStatus = Annotated[Status, Field(strict=False)] | None
# Many clients give up on a request after a minute.
Wait = Annotated[
    float,
    Field(ge=0, le=50, description="Seconds to wait for it to end. After that it goes on."),
]


class _StartingTool(McpTool):
    is_read_only = False

    wait: Wait = 20
    idempotency_key: str | None = Field(None, max_length=1024)
    """Calls with the same key start it only once."""


class _InspectingTool(McpTool):
    id: Id
    wait: Wait = 0
    select: str = Field("", max_length=1000)
    """Show only this part of the answer: keys and indexes, joined by `/`."""
    offset: int = Field(0, ge=0, lt=2**31)
    """Skip this many of the selected part's items, keys or characters."""

    @abstractmethod
    async def record(self, context: ToolContext) -> Json:
        """Return all that `select` may choose from."""

    async def answer(self, context: ToolContext) -> Json:
        record = await self.record(context)
        if not (url := url_within_omitted(record, self.select)):
            return record
        return await PayloadAddress.parse(url).page(
            context.backend, context.caller, self.offset, None
        )

    def part_of(self, answer: Json) -> Json:
        return selected(answer, self.select, self.offset)


def _steps(steps: list[StepView], *, with_inputs: bool = False) -> Json:
    """Return steps by id. An input repeats its parents' output, so it is left out by default."""
    hidden = ("id",) if with_inputs else ("id", "input")
    return {
        step.id: {key: each for key, each in fields_of(step).items() if key not in hidden}
        for step in steps
    }


def _run(run: RunView, *, with_inputs: bool = False) -> Json:
    return fields_of(run) | {"steps": _steps(run.steps, with_inputs=with_inputs)}


def _list_entry(record: View) -> Json:
    fields = fields_of(record)
    error = {"error": fields["error"].message[:300]} if "error" in fields else {}
    return {key: fields[key] for key in _IN_LISTS if key in fields} | error


class StartRun(_StartingTool):
    """Run a saved automation, with real effects, and give the run as get_run does."""

    tool_name = "start_run"

    automation: Name
    input: Annotated[Json, is_input] = None
    """What `trigger` reads: an object, or a list of them. The default is the demo data."""
    version: VersionName | None = None
    """`draft` runs what was saved last, if the automation has an `activeVersion`."""

    async def answer(self, context: ToolContext) -> Json:
        start = context.start(self.input, self.idempotency_key)
        run = await accepting_runs.start(context.backend, self.automation, start, self.version)
        return _run(await runs.get(context.backend, context.caller, run.id, self.wait))


class GetRun(_InspectingTool):
    """Get a run's status, and each step's status, output, warnings and error. FINISHED, ERROR,
    CANCELLED and EXPIRED are final. Long values are cut: see one with `select`, as in
    `steps/fetch/output/0/body`. `steps/fetch/input` is what that step was given."""

    tool_name = "get_run"

    inside: str = Field("", pattern=r"^[\w/-]*$", max_length=2000)
    """Show the steps of one item or pass instead. `each/3` is item 3 of the step `each`."""

    async def record(self, context: ToolContext) -> Json:
        run = await runs.get(context.backend, context.caller, self.id, self.wait)
        with_inputs = "/" in self.select
        if not self.inside:
            return _run(run, with_inputs=with_inputs)
        page = await runs.list_steps(context.backend, context.caller, self.id, self.inside)
        return {"steps": _steps(page.items, with_inputs=with_inputs)}


class ListRuns(McpTool):
    """List runs, newest first."""

    tool_name = "list_runs"

    automation: Name | None = None
    status: AnyStatus = None
    cursor: Cursor = None

    async def answer(self, context: ToolContext) -> Json:
        page = await runs.list_runs(
            context.backend, context.caller, window(self.cursor), self.automation, None, self.status
        )
        return {"items": list(map(_list_entry, page.items)), "nextCursor": page.next_cursor}


class RetryRun(_StartingTool, RetryRequest):
    """Make a new run from one that has ended, with the same input. The chosen step and those after
    it run again, and the others keep their results."""

    tool_name = "retry_run"

    id: Id
    definition: Literal["original", "current"] = "original"
    """Give `current` if you have mended the automation since."""

    async def answer(self, context: ToolContext) -> Json:
        asked = self.model_dump(
            by_alias=True, exclude_unset=True, include=set(RetryRequest.model_fields)
        )
        start = context.start(None, self.idempotency_key)
        run = await retry(context.backend, self.id, RetryRequest.model_validate(asked), start)
        return _run(await runs.get(context.backend, context.caller, run.id, self.wait))


class CancelRun(McpTool):
    """Stop a run that has not ended, and give it as get_run does. What its steps have already
    done is not undone."""

    tool_name = "cancel_run"
    is_read_only = False

    id: Id

    async def answer(self, context: ToolContext) -> Json:
        return _run(await runs.cancel(context.backend, context.caller, self.id))


class StartJob(_StartingTool):
    """Run a job template's Python, with real effects, and give the job as get_job does."""

    tool_name = "start_job"

    template: Name
    input: Annotated[Json, is_input] = None

    async def answer(self, context: ToolContext) -> Json:
        start = context.start(self.input, self.idempotency_key)
        job = await accepting_jobs.start(
            context.backend, self.template, start, accepting_jobs.Timing()
        )
        return await GetJob(id=job.id, wait=self.wait).answer(context)


class GetJob(_InspectingTool):
    """Get a job's status, result, error and log. `childId` is its next attempt, if it was retried.
    Long values are cut: see one with `select`, as in `result/rows` or `log/lines`."""

    tool_name = "get_job"

    cursor: Cursor = None

    async def record(self, context: ToolContext) -> Json:
        job = await jobs.get(context.backend, context.caller, self.id, self.wait)
        page = await jobs.list_logs(
            context.backend, context.caller, self.id, window(self.cursor, _LOG_LINES)
        )
        lines = [each.text for each in page.items]
        return fields_of(job) | {"log": {"lines": lines, "nextCursor": page.next_cursor}}


class ListJobs(McpTool):
    """List jobs, newest first."""

    tool_name = "list_jobs"

    template: Name | None = None
    status: AnyStatus = None
    cursor: Cursor = None

    async def answer(self, context: ToolContext) -> Json:
        page = await jobs.list_jobs(
            context.backend,
            context.caller,
            window(self.cursor),
            template=self.template,
            status=self.status,
            origin=None,
            since=None,
            until=None,
            root_id=None,
            parent_id=None,
            deleted=False,
        )
        return {"items": list(map(_list_entry, page.items)), "nextCursor": page.next_cursor}


class _JobAction(McpTool):
    is_read_only = False

    id: Id
    wait: Wait = 20

    @abstractmethod
    async def act(self, context: ToolContext) -> UUID:
        """Act on the job, and return the id of the job to show."""

    async def answer(self, context: ToolContext) -> Json:
        return await GetJob(id=await self.act(context), wait=self.wait).answer(context)


class RetryJob(_JobAction):
    """Make a new attempt from a job that ended as ERROR or EXPIRED, with real effects, and give it
    as get_job does. A job has one retry at a time, so calling this again gives the same one."""

    tool_name = "retry_job"

    input: Annotated[Json, is_input] = None
    """The default is the failed job's input. A hidden input must be given again."""

    async def act(self, context: ToolContext) -> UUID:
        return await job_actions.retry(context.backend, context.caller, self.id, self.input)


class RunJobNow(_JobAction):
    """Make a job that waits for its time due at once, and give it as get_job does. It still waits
    for a slot if its template limits concurrency."""

    tool_name = "run_job_now"

    async def act(self, context: ToolContext) -> UUID:
        return await job_actions.run_now(context.backend, context.caller, self.id)


class CancelJob(_JobAction):
    """Stop a job that is waiting or running, and give it as get_job does. On a job that failed,
    this stops and gives its retry."""

    tool_name = "cancel_job"

    wait: Wait = CANCEL_WAIT_SECONDS

    async def act(self, context: ToolContext) -> UUID:
        return await job_actions.cancel(context.backend, context.caller, self.id)


TOOLS = (
    *(StartRun, GetRun, ListRuns, RetryRun, CancelRun),
    *(StartJob, GetJob, ListJobs, RetryJob, RunJobNow, CancelJob),
)
