"""Running one job's component, once."""

import asyncio
from contextlib import suppress
from uuid import UUID

import asyncpg

from stepwell.adapters.sandbox.program import Program
from stepwell.core.cause import Cause
from stepwell.core.errors import ClaimLost, Failure, Unavailable
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json
from stepwell.core.logs import Log, LogLine
from stepwell.core.masking import Masker
from stepwell.core.status import Status
from stepwell.core.together import alongside
from stepwell.effects.actor import Actor
from stepwell.effects.code_api import CodeApi, user_fields
from stepwell.effects.outside import Outside
from stepwell.resources.backend import Backend
from stepwell.resources.executions.lease import Lease
from stepwell.resources.executions.store import JOBS
from stepwell.resources.jobs import store
from stepwell.resources.jobs.preparing import Prepared, prepare
from stepwell.resources.payloads.store import Vault

_LOG_EVERY = 0.25
_WORKER_LOST = Failure("worker_lost", "The worker stopped while the job was running.")


async def run_attempt(backend: Backend, outside: Outside, job_id: UUID) -> Status:
    """The job's final status. Raises ClaimLost while another worker may still be running it."""
    async with backend.db.connection() as sql:
        job = await JOBS.get(sql, job_id)
    if job["status"] == Status.PENDING:
        await _Attempt(backend, outside, job).run()
    async with backend.db.connection() as sql:
        await store.fail_if_abandoned(sql, job_id, _WORKER_LOST.as_json())
        status = Status((await JOBS.get(sql, job_id))["status"])
    if not status.is_terminal:
        raise ClaimLost
    return status


class _Attempt:
    def __init__(self, backend: Backend, outside: Outside, job: asyncpg.Record) -> None:
        self._backend = backend
        self._outside = outside
        self._job = job
        self._id: UUID = job["id"]
        self._vault = Vault(self._id, backend.keyring, Masker())
        self._log = Log(self._vault.masker)
        self._unsaved_lines: list[LogLine] = []
        self._input = job["input_id"] and Payload(job["input_id"])
        self._lease = Lease(backend.settings.lease_seconds, self._renew)

    async def run(self) -> None:
        if not (prepared := await self._claim()):
            return
        result, failure = None, _WORKER_LOST
        try:
            result = Payload.of(
                await self._lease.hold(alongside(self._execute(prepared), self._stream_log()))
            )
        except Failure as error:
            failure = error
        finally:
            self._log.close()
            await self._lease.insist(lambda: self._finish(result, failure))

    async def _claim(self) -> Prepared | None:
        lease = self._lease
        async with self._backend.db.connection() as sql:
            try:
                prepared = await prepare(sql, self._job)
            except Failure as failure:
                await store.fail_if_pending(sql, self._id, failure.as_json())
                return None
            is_claimed = await store.claim_if_pending(
                sql, self._id, lease.token, lease.seconds, prepared.executor.id, prepared.version
            )
        return prepared if is_claimed else None

    async def _renew(self, lease: Lease) -> bool:
        async with self._backend.db.connection() as sql:
            return await store.extend_claim(sql, self._id, lease.token, lease.seconds)

    async def _execute(self, prepared: Prepared) -> Json:
        template, id_ = prepared.template, str(self._id)
        cause = Cause("job", self._id, self._job["depth"] + 1)
        actor = Actor(self._backend, self._outside, prepared.executor.id, cause, self._vault.masker)
        api = CodeApi(actor, self._load_input, template.options.input)
        context = {
            "user": user_fields(prepared.executor),
            "job": {"id": id_, "root_id": id_, "attempt": 1},
        }
        await self._lease.confirm()
        return await self._outside.cpython.run(
            Program(
                prepared.version.source, context, api, self._log, template.timeout, template.memory
            )
        )

    async def _load_input(self) -> Json:
        if self._input and self._input.size is None:
            async with self._backend.db.connection() as sql:
                await self._vault.load(sql, [self._input])
        return self._input.value if self._input else {}

    async def _stream_log(self) -> None:
        while True:
            await asyncio.sleep(_LOG_EVERY)
            with suppress(Unavailable):
                await self._save_log()

    async def _save_log(self) -> None:
        self._unsaved_lines += self._log.take()
        if self._unsaved_lines:
            async with self._backend.db.connection() as sql:
                await store.append_log(sql, self._id, self._unsaved_lines)
            self._unsaved_lines = []

    async def _finish(self, result: Payload | None, failure: Failure) -> None:
        await self._save_log()
        async with self._backend.db.connection() as sql:
            if result:
                await self._vault.save(sql, [result])
                await store.end_if_held(
                    sql, self._id, self._lease.token, Status.FINISHED, None, result.id
                )
            else:
                status = Status.EXPIRED if failure.code == "timeout" else Status.ERROR
                error = {"code": failure.code, "message": self._vault.masker.brief(str(failure))}
                await store.end_if_held(sql, self._id, self._lease.token, status, error, None)
