"""Settling some of a run's top-level steps."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Failure
from stepwell.core.interpreter.frames import Frame
from stepwell.core.interpreter.interpreter import Interpreter
from stepwell.core.masking import Masker
from stepwell.core.planner import Outcome
from stepwell.core.status import Status
from stepwell.effects.actor import Actor
from stepwell.effects.outside import Outside
from stepwell.effects.run_world import RunWorld
from stepwell.resources.accounts import service as accounts
from stepwell.resources.backend import Backend
from stepwell.resources.definitions.store import parse
from stepwell.resources.executions.store import RUNS
from stepwell.resources.runs import store
from stepwell.resources.runs.journal import RunJournal


async def settle_leg(
    backend: Backend, outside: Outside, run_id: UUID, step_ids: Sequence[str]
) -> dict[str, Outcome] | None:
    """What came of each step, or None if the run is closed. Raises ClaimLost."""
    async with backend.db.connection() as sql:
        run = await RUNS.get(sql, run_id)
        if run["finished_at"]:
            return None
        automation = parse(await store.spec_of(sql, run), Automation)
        try:
            owner = await accounts.executor(sql, run["executor_id"])
        except Failure as denied:
            async with sql.transaction():
                await store.close(sql, run_id, Status.ERROR, denied.as_json())
            return None

    masker, cause = Masker(), Cause("run", run_id, run["depth"] + 1)
    journal = RunJournal(backend, run, masker)
    actor = Actor(backend, outside, owner.id, cause, masker, run["root_id"])
    world = RunWorld(run, actor, owner, journal)
    for name in automation.secret_names.union(run["secret_names"]):
        # A service may hand back what another step sent it, so every step masks them all.
        with suppress(Failure):
            await world.secret(name)

    trigger = (journal.payload(run["input_id"]),)
    frame = Frame(automation.body, "", trigger, {}, {"run": store.variables_of(run)}, trigger)
    frame = frame.holding(await journal.recall(""))
    interpreter = Interpreter(journal, world, strict_variables=automation.strict_variables)
    try:
        for step_id in step_ids:
            await interpreter.settle(frame, step_id)
        await journal.commit()
    finally:
        await journal.release()
    return {step_id: frame.records[step_id].outcome for step_id in step_ids}
