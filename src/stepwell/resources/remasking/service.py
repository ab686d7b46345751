"""Masks what an execution has stored so far, when it turns out to use another secret.

Code and connections read secrets that no definition's variables name. The input and the earlier
records may hold such a secret by then.
"""

import asyncio
from dataclasses import replace
from uuid import UUID

from stepwell.core.masking import Masker
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.executions.rows import (
    BucketedRow,
    JobRow,
    RunRow,
)
from stepwell.resources.executions.store import JOBS, RUNS, AnyExecutions
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.remasking import store
from stepwell.resources.runs.store import note_secret


class RunSecrets:
    """The names of the secrets that a run's history is masked for."""

    def __init__(self, backend: Backend, run: RunRow, named: set[str], masker: Masker) -> None:
        """Count the secrets `named` by the definition as masked, which acceptance has done."""
        self._backend = backend
        self._run = run
        self._masker = masker
        # A retry takes over records, which may be from a definition that named other secrets.
        self._masked = {*run.secret_names, *(() if run.retry_of else named)}
        self._masking = asyncio.Lock()

    async def note(self, name: str) -> None:
        """Mask the history for a secret that was just read, and list it for the later steps."""
        async with self._masking:
            if name in self._masked:
                return
            await self.remask()
            async with self._backend.db.connection() as sql:
                await note_secret(sql, self._run.id, name)
            self._masked.add(name)

    async def remask(self) -> None:
        """Mask all that the run has stored, for every secret that is known by now."""
        run, masker = self._run, self._masker
        async with self._backend.db.connection() as sql:
            ids = await store.payloads_of_run(sql, run.id)
            await Vault(run.id, self._backend, masker).remask(sql, ids)
            await _remask_steps(sql, run.id, masker)
            await _remask_bucket_key(sql, RUNS, run, masker)


async def remask_job(backend: Backend, job: JobRow, masker: Masker) -> None:
    input_ids = [job.input_id] if job.input_id else []
    async with backend.db.connection() as sql:
        await Vault(job.id, backend, masker).remask(sql, input_ids)
        await _remask_bucket_key(sql, JOBS, job, masker)
        lines = await store.log_lines(sql, job.id)
        masked = await asyncio.to_thread(
            lambda: [
                (n, shown) for n, text in lines.items() if (shown := masker.text(text)) != text
            ]
        )
        await store.set_log_lines(sql, job.id, masked)


async def _remask_steps(sql: Sql, run_id: UUID, masker: Masker) -> None:
    after = ("", "")
    while steps := await store.ended_steps(sql, run_id, after):
        for step in steps:
            error = step.error
            masked = replace(
                step,
                error=replace(error, message=masker.text(error.message)) if error else None,
                warnings=masker.value(step.warnings),
                detail=masker.value(step.detail),
            )
            if masked != step:
                await store.set_step_notes(sql, run_id, masked)
        after = steps[-1].path, steps[-1].step_id


async def _remask_bucket_key(
    sql: Sql, kind: AnyExecutions, execution: BucketedRow, masker: Masker
) -> None:
    if execution.bucket_key:
        key = await store.bucket_key(sql, kind, execution.id)
        if (shown := masker.text(key)) != key:
            await store.replace_bucket_key(sql, kind, execution.root_id, key, shown)
