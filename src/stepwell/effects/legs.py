"""Settling some of a run's top-level steps."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from stepwell.core.access import Principal
from stepwell.core.cause import Cause
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import ErrorInfo, Failure
from stepwell.core.interpreter.frames import Frame
from stepwell.core.interpreter.interpreter import Interpreter
from stepwell.core.interpreter.shares import share_of
from stepwell.core.interpreter.waiting import Waiting, WorkGroup
from stepwell.core.masking import Masker
from stepwell.core.planner import Outcome, Outcomes
from stepwell.core.status import Status
from stepwell.core.steps.container import walk
from stepwell.core.variables.syntax import Mention
from stepwell.effects.actor import Actor
from stepwell.effects.pacing.pauses import Pauses
from stepwell.effects.pacing.traffic import Traffic
from stepwell.effects.run_world import RunWorld
from stepwell.effects.services import WorkerServices
from stepwell.resources.accounts import service as accounts
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions.observing import working_on
from stepwell.resources.executions.starting import advance_now
from stepwell.resources.executions.store import RUNS
from stepwell.resources.remasking.service import RunSecrets
from stepwell.resources.remasking.store import secrets_read
from stepwell.resources.runs import closing, store
from stepwell.resources.runs.beginning import open_run
from stepwell.resources.runs.journal import RunJournal
from stepwell.resources.runs.store import OpenedRun


@dataclass(frozen=True)
class SettledLeg:
    outcomes: dict[str, Outcome]
    waiting: Waiting | None
    """What the first step with no outcome waits for. The leg's later steps all follow that one."""
    run_status: Status | None = None
    """The run's final status, if this leg has closed it."""


async def settle_leg(
    backend: Backend, services: WorkerServices, run_id: UUID, step_ids: Sequence[str], is_last: bool
) -> SettledLeg | None:
    """Settle the steps in order, or return None if the run is closed. Raises ClaimLost."""
    try:
        async with backend.db.connection() as sql:
            run = await open_run(sql, run_id)
            if run.finished_at:
                return None
            automation = await store.automation_of(sql, run)
            owner = await accounts.executor(sql, run.executor_id)
    except Failure as denied:
        async with changing(backend) as change:
            await closing.conclude(change, run, (Status.ERROR, ErrorInfo(denied.code, str(denied))))
        return None
    if run.has_made_room:
        await advance_now(backend, RUNS, run.share)
    cause, masker = Cause("run", run_id, run.depth + 1), Masker(owner.id)
    secrets = RunSecrets(backend, run, automation.secret_names, masker)
    traffic = Traffic(run_id, Pauses(backend.db, run_id, are_stored=run.has_pauses))
    actor = Actor(backend, services, owner.id, cause, masker, run.root_id, secrets.note, traffic)
    with working_on(RUNS, run):
        outcomes, waiting = await _settle(run, automation, actor, owner, step_ids, is_last=is_last)
    own = {id_: outcome for id_, outcome in outcomes.items() if id_ in step_ids}
    if waiting or not is_last:
        return SettledLeg(own, waiting)
    async with changing(backend) as change:
        has_failed = any(each.stops_the_rest for each in outcomes.values())
        ending = None if has_failed else closing.SUCCESS
        return SettledLeg(own, None, await closing.conclude(change, run, ending))


async def _settle(
    run: OpenedRun,
    automation: Automation,
    actor: Actor,
    owner: Principal,
    step_ids: Sequence[str],
    *,
    is_last: bool,
) -> tuple[Outcomes, Waiting | None]:
    """Return all the outcomes that the run has so far, and what the leg waits for."""
    journal = RunJournal(actor.backend, run, actor.masker)
    world = RunWorld(run, automation, actor, owner, journal)
    # A service may hand back what another step sent it, so every step masks them all.
    known = automation.secret_names.union(run.secret_names)
    if secrets := await _learn(world, known):
        actor.masker.learn_words_around({"secrets": secrets}, _mentions_in(automation))
    trigger = (journal.payload(run.input_id),)
    frame = Frame(automation.body, "", trigger, {}, {"run": store.variables_of(run)}, trigger)
    frame = frame if run.is_fresh else frame.holding(await journal.recall(""))
    interpreter = Interpreter(journal, world, strict_variables=automation.strict_variables)

    async def settle_from(position: int) -> list[int]:
        actor.traffic.begin_step(share_of(automation.body, step_ids[position]))
        await interpreter.settle(frame, step_ids[position])
        return [position + 1] if position + 1 < len(step_ids) else []

    try:
        waits = await WorkGroup(settle_from, world).run([0])
        await journal.commit()
    finally:
        await journal.release()
    if not is_last:  # Another branch may have read a secret that this one's records hold.
        async with actor.backend.db.connection() as sql:
            names = await secrets_read(sql, run.id)
        await _learn(world, names - known)
    return frame.outcomes, next(iter(waits.values()), None)


async def _learn(world: RunWorld, names: set[str]) -> dict[str, str]:
    """Read the secrets that can be read, which masks them, and return them by name."""
    values = {}
    for name in names:
        with suppress(Failure):
            values[name] = await world.secret(name)
    return values


def _mentions_in(automation: Automation) -> Iterator[Mention]:
    for step in walk(automation.steps):
        yield from step.mentions()
        yield from step.item_mentions()
