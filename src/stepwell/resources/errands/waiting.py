"""Waits for an errand, on behalf of a request whose work only a worker can do."""

import asyncio
from uuid import UUID

from stepwell.core.errors import Unavailable
from stepwell.core.together import alongside
from stepwell.resources.backend import Backend
from stepwell.resources.errands import store
from stepwell.resources.errands.store import Errand

_SECONDS_BETWEEN_TRIES = 1


async def until_done(backend: Backend, kind: Errand, subject: UUID, seconds: float) -> None:
    """Wait until the subject has no errand of this kind left. The errand must be due.

    Raises Unavailable if the time runs out or the API stops. The errand goes on in either case.
    """
    try:
        async with asyncio.timeout(seconds):
            await alongside(_follow_workflows(backend, kind, subject), _refuse_on_stop(backend))
    except TimeoutError:
        raise Unavailable(
            f"No worker finished this within {seconds:g} s. It is done when one can."
        ) from None


async def _follow_workflows(backend: Backend, kind: Errand, subject: UUID) -> None:
    """Wait for the errand's workflows until its row is gone.

    The row has the last word, since an errand can be asked for again as its workflow ends.
    """
    while True:
        async with backend.db.connection() as sql:
            errand = await store.find_to_start(sql, kind, subject)
        if errand is None:
            return
        try:
            # Whoever asked for it may have found Temporal down. A second start only wakes it.
            workflow_id = await store.start_workflow(backend, errand)
            await backend.temporal.wait_for_completion(workflow_id)
        except Unavailable:
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)


async def _refuse_on_stop(backend: Backend) -> None:
    await backend.notifications.until_stopped()
    raise Unavailable("The API is stopping, so it cannot wait for this. A worker still does it.")
