"""The worker's side of a heavy leg: finding it a slot, keeping its claim and stopping it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar
from uuid import UUID

import structlog

from stepwell.adapters.subprocesses.messages import SubprocessLost
from stepwell.core.errors import ClaimLost, Unavailable
from stepwell.effects.heavy.answers import Exchanges
from stepwell.effects.heavy.deadlines import Overdue, Try
from stepwell.effects.heavy.governors import A_SUBPROCESS
from stepwell.effects.heavy.subprocess import Subprocess, in_subprocess
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.executions.lease import Lease
from stepwell.resources.runs import claim_store
from stepwell.resources.runs.supervised import MustRunAlone

T = TypeVar("T")
log = structlog.get_logger()

_TURN_SECONDS = 30
"""After this long, a leg gives up its slot at its next step if another waits for one."""


class HeavyLeg:
    def __init__(
        self,
        backend: Backend,
        services: WorkerServices,
        run_id: UUID,
        exchanges: Exchanges,
        token: UUID | None,
    ) -> None:
        """With a token, the first subprocess takes over the claim that it holds."""
        self._token = token
        self._backend = backend
        self._services = services
        self._run_id = run_id
        self._exchanges = exchanges
        self._has_slot = False
        self._overdue: frozenset[Try] = frozenset()

    async def run(self, work: Callable[[UUID, bool, Subprocess], Awaitable[T]]) -> T:
        """Call a function in a subprocess, with the token to claim by and whether it is alone.

        Raises ClaimLost, also once the run is closed or the subprocess is lost.
        """
        with suppress(MustRunAlone):
            return await self._run(work, is_alone=False)
        log.warning("A step has lost its worker three times, and is run alone")
        self._exchanges = {}
        return await self._run(work, is_alone=True)

    async def _run(self, work: Callable[..., Awaitable[T]], *, is_alone: bool) -> T:
        while True:
            try:
                return await self._under_a_lease(work, is_alone)
            except Overdue as overdue:
                log.warning("A heavy step was stuck past its timeout, so its process was killed")
                self._overdue |= overdue.tries
                self._exchanges = {}  # Their steps may have gone on to further effects.

    async def _under_a_lease(self, work: Callable[..., Awaitable[T]], is_alone: bool) -> T:
        lease = Lease(self._backend.settings.lease_seconds, self._renew)
        lease.token, self._token = self._token or lease.token, None
        give_up = claim_store.release
        try:
            return await lease.hold(self._in_a_slot(partial(work, lease.token, is_alone), is_alone))
        except SubprocessLost:
            log.warning("A heavy step's process has ended, perhaps for lack of memory")
            give_up = claim_store.lapse
            raise ClaimLost from None
        finally:
            with suppress(Unavailable):
                async with self._backend.db.connection() as sql:
                    await give_up(sql, self._run_id, lease.token)

    async def _in_a_slot(self, work: Callable[[Subprocess], Awaitable[T]], is_alone: bool) -> T:
        self._has_slot = False
        async with self._services.heavy.legs.slot(self._run_id, is_alone=is_alone):
            self._has_slot = True
            return await in_subprocess(
                self._backend, work, self._exchanges, self._must_hand_over, self._overdue
            )

    def _must_hand_over(self, seconds: float) -> bool:
        is_wanted = seconds > _TURN_SECONDS and self._services.heavy.legs.waiting > 0
        return is_wanted or self._services.drain.has_begun

    async def _renew(self, lease: Lease) -> bool:
        if self._services.drain.has_begun and not (self._has_slot or self._exchanges):
            return False
        async with self._backend.db.connection() as sql:
            if not self._has_slot:
                await claim_store.show_as_waiting(sql, self._run_id, A_SUBPROCESS)
            return await claim_store.keep_for_open_run(
                sql, self._run_id, lease.token, lease.seconds
            )
