"""Loads a running job's input, and stores its log, progress and result.

Secrets and hidden payloads are masked in all that is shown.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from stepwell.core import limits
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.errors import Unavailable
from stepwell.core.hidden_values import HiddenValues
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, RawJson, decoded, encode
from stepwell.core.logs import Log, LogLine
from stepwell.core.masking import Masker
from stepwell.resources.backend import Backend
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.jobs import hidden_store, log_store, store
from stepwell.resources.jobs.preparing import Prepared
from stepwell.resources.payloads.store import NewPayload
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.remasking.service import remask_job

_WITHHELD = "The log is withheld: the job ended with no result, so none could be masked in it."
_LOG_EVERY = 0.25
_LONGEST_PROGRESS = 200


class JobRecorder:
    """The recorder of one running job, which holds its masker and whatever is not stored yet."""

    def __init__(self, backend: Backend, job: JobRow) -> None:
        self._backend = backend
        self._job = job
        self.masker = Masker()
        self.log = Log(self.masker)
        self.hides_result = False
        self.progress: Json = None
        self._vault = Vault(job.id, backend, self.masker)
        self._input: Json = None
        self._result: Payload | None = None
        self._knows_result = False
        self._unsaved: list[LogLine] = []
        self._masked_for: set[str] = set()
        self._writing = asyncio.Lock()

    async def begin(self, prepared: Prepared) -> None:
        """Settle whose work the job is, and load the input as that account may have it.

        The built-in account is nobody's, so a job that runs as it is its template's owner's work.
        """
        is_nobodys = prepared.executor.name == DEFAULT_JOB_ACCOUNT
        self.masker.account_id = prepared.owner_id if is_nobodys else prepared.executor.id
        await self.load_input()

    async def note_secret(self, name: str) -> None:
        """Mask a secret that was just read in the input, and in what has been reported so far."""
        async with self._writing:
            if name not in self._masked_for:
                await remask_job(self._backend, self._job, self.masker)
                if self.progress:
                    self.report(self.progress)
                self._masked_for.add(name)

    async def load_input(self) -> Json:
        if self._input is None and self._job.hide_request:
            async with self._backend.db.connection() as sql:
                data = await hidden_store.read(
                    sql, self._backend.keyring, self._job.id, self.masker
                )
            call, key = self._backend.subprocesses.call, self._job.definition_id
            hidden = await call(HiddenValues.of, RawJson(data), key=key, size=len(data))
            self.masker.hide_values(hidden)
            self._input = _for_code(data)
        elif self._input is None and self._job.input_id:
            async with self._backend.db.connection() as sql:
                data = await self._vault.json_of(sql, self._job.input_id)
            self._input = _for_code(data)
        return {} if self._input is None else self._input

    def report(self, progress: dict[str, Json]) -> None:
        message = None if self.hides_result else progress["message"]
        self.progress = {
            **progress,
            "message": message and self.masker.start_of(message, _LONGEST_PROGRESS),
        }

    async def keep_result(self, result: Json) -> None:
        if isinstance(result, RawJson) and self.hides_result:
            await self._mask_in_log(result)
        elif isinstance(result, RawJson):
            if self._job.hide_request:
                call, key = self._backend.subprocesses.call, self._job.definition_id
                result = await call(_masked, result, self.masker, key=key)
            self._result = Payload.of(result)
        elif self.hides_result or self._job.hide_request:
            await asyncio.to_thread(self._keep_decoded, result)
        else:  # It is small, or it would be raw.
            self._result = Payload.of(result)

    async def _mask_in_log(self, result: RawJson) -> None:
        """Have a subprocess mask a large hidden result in the log, which is withheld until then."""
        self.log.close()
        if lines := self.log.take():
            self._unsaved = [_withheld()]
            call, key = self._backend.subprocesses.call, self._job.definition_id
            self._unsaved = await call(_hiding, result, lines, self.masker, key=key)

    def _keep_decoded(self, result: Json) -> None:
        if self.hides_result:
            self.masker.hide(result)
            self._knows_result = True
        else:
            # This masks for good, or the vault would keep an encrypted copy of the hidden input.
            self._result = Payload.of(self.masker.value(result))

    async def stream_log(self) -> None:
        """Store the log as it grows, unless it may hold a hidden result that is not known yet."""
        while not self.hides_result:
            await asyncio.sleep(_LOG_EVERY)
            with suppress(Unavailable):
                await self._save_log()

    async def close(self) -> NewPayload | None:
        """Store the rest of the log and the progress, and return the result, to go with the end."""
        self.log.close()
        if self.hides_result and not self._knows_result and self.log.take():
            self._unsaved = [_withheld()]
        await self._save_log()
        async with self._backend.db.connection() as sql:
            rows = await self._vault.rows_of(sql, filter(None, [self._result]))
            if self.progress:
                await store.set_progress(sql, self._job.id, self.progress)
        return rows[0] if rows else None

    async def _save_log(self) -> None:
        async with self._writing:
            self._unsaved += self.log.take()
            if not self._unsaved:
                return
            lines = self._unsaved
            if self.hides_result or self._masked_for:  # There is more to mask than when printed.
                lines = _masked_lines(lines, self.masker)
            async with self._backend.db.connection() as sql:
                await log_store.append(sql, self._job.id, lines)
            self._unsaved = []


def _for_code(data: bytes) -> Json:
    return RawJson(data) if len(data) > limits.LIGHT_BYTES else json.loads(data)


def _withheld() -> LogLine:
    return LogLine(1, datetime.now(UTC), "system", _WITHHELD)


def _hiding(result: RawJson, lines: list[LogLine], masker: Masker) -> list[LogLine]:
    masker.hide(result)
    return _masked_lines(lines, masker)


def _masked_lines(lines: list[LogLine], masker: Masker) -> list[LogLine]:
    return [
        line if line.stream == "system" else replace(line, text=masker.text(line.text))
        for line in lines
    ]


def _masked(result: RawJson, masker: Masker) -> RawJson:
    return RawJson(encode(masker.value(decoded(result))))
