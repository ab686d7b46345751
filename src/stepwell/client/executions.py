"""The client's methods for jobs and runs."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Literal

from stepwell.client.records import Job, JobSummary, LogLine, Run, RunSummary, Step
from stepwell.client.resource import Id, call, given, starting, stream
from stepwell.client.session import Request, W, path_of
from stepwell.client.tracking import POLL_SECONDS, Tracking
from stepwell.core import limits
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status


class Jobs(Tracking[W, Job]):
    _record, _collection = Job, "jobs"

    @call
    async def start(
        self,
        template: str,
        input: Json = None,
        *,
        scheduled_for: datetime | None = None,
        start_by: datetime | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        body = given(input=input, scheduled_for=scheduled_for, start_by=start_by)
        path = path_of("job-templates", template, "jobs")
        return await self._one(Job, starting(path, body, idempotency_key))

    @call
    async def wait_for_last_attempt(self, job: Id, /, *, timeout: float | None = None) -> Job:
        """Wait as `wait` does, but go on with the retry of a job that fails."""
        deadline = self._deadline(timeout)
        attempt = await self._ended(job, deadline)
        while attempt.child_id:
            attempt = await self._ended(attempt.child_id, deadline)
        return attempt

    @call
    async def cancel(self, job: Id, /) -> Job:
        """Cancel a job or, if it has failed, its retry."""
        return await self._act(job, "cancel", is_repeatable=True)

    @call
    async def retry(self, job: Id, /, *, input: Json = None) -> Job:
        """Make a new attempt, and return it. A hidden input must be given again."""
        return await self._act(job, "retry", given(input=input))

    @call
    async def run_now(self, job: Id, /) -> Job:
        return await self._act(job, "run-now")

    @call
    async def delete(self, job: Id, /) -> Job:
        """Take the job out of lists. One that is waiting or running goes on."""
        return await self._delete(job)

    @call
    async def restore(self, job: Id, /) -> Job:
        return await self._act(job, "restore")

    @stream
    async def logs(self, job: Id, /, *, follow: bool = False) -> AsyncIterator[LogLine]:
        """Yield the job's log, oldest first. With `follow`, go on until the job ends."""
        path, last = self._path(job, "logs"), 0
        while True:
            # The status is read first, so that no line can come between the last read and the end.
            has_ended = not follow or (await self._read(job, POLL_SECONDS)).status.is_terminal
            async for line in self._each(LogLine, path, cursor=last, limit=limits.LOG_LINES):
                last = line.number
                yield line
            if has_ended:
                return

    @stream
    def list(
        self,
        *,
        template: str | None = None,
        status: Status | None = None,
        origin: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        root_id: str | None = None,
        deleted: bool = False,
    ) -> AsyncIterator[JobSummary]:
        """List jobs, newest first."""
        return self._each(
            JobSummary,
            path_of("jobs"),
            template=template,
            status=status,
            origin=origin,
            since=since,
            until=until,
            root_id=root_id,
            deleted=deleted,
        )


class Runs(Tracking[W, Run]):
    _record, _collection = Run, "runs"

    @call
    async def start(
        self,
        automation: str,
        input: Json = None,
        *,
        version: int | str | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Start a run of an automation. With no input, the run takes the demo data."""
        path, body = path_of("automations", automation, "runs"), given(input=input, version=version)
        return await self._one(Run, starting(path, body, idempotency_key))

    @call
    async def start_agent(
        self, agent: str, input: Json = None, *, idempotency_key: str | None = None
    ) -> Run:
        path = path_of("agents", agent, "runs")
        return await self._one(Run, starting(path, given(input=input), idempotency_key))

    @call
    async def cancel(self, run: Id, /) -> Run:
        return await self._act(run, "cancel", is_repeatable=True)

    @call
    async def retry(
        self,
        run: Id,
        /,
        *,
        from_step: str | Sequence[str] | None = None,
        definition: Literal["original", "current"] = "original",
        keep_items: bool = False,
        idempotency_key: str | None = None,
    ) -> Run:
        """Make a new run, and return it. With no `from_step`, it starts from the failed steps."""
        body = given(from_step=from_step, definition=definition, keep_items=keep_items)
        return await self._one(Run, starting(self._path(run, "retry"), body, idempotency_key))

    @stream
    async def steps(self, run: Id, /, path: str) -> AsyncIterator[Step]:
        """Yield the steps of one item or pass, such as `each/3`."""
        request = Request("GET", self._path(run, "steps"), query={"path": path})
        for step in (await self._session.ask(request))["items"]:
            yield self._parsed(Step, step)

    @stream
    def list(
        self,
        *,
        automation: str | None = None,
        agent: str | None = None,
        status: Status | None = None,
    ) -> AsyncIterator[RunSummary]:
        """List runs, newest first."""
        return self._each(
            RunSummary, path_of("runs"), automation=automation, agent=agent, status=status
        )
