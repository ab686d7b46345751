"""Settling some of a run's top-level steps."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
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
from stepwell.effects.heavy.governors import EffectGovernor
from stepwell.effects.heavy.legs import HeavyLeg
from stepwell.effects.heavy.subprocess import Subprocess
from stepwell.effects.pacing.pauses import Pauses
from stepwell.effects.pacing.traffic import Traffic
from stepwell.effects.run_world import RunWorld
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions.observing import working_on
from stepwell.resources.executions.starting import advance_now
from stepwell.resources.executions.store import RUNS
from stepwell.resources.remasking.service import RunSecrets
from stepwell.resources.remasking.store import secrets_read
from stepwell.resources.runs import closing, store
from stepwell.resources.runs.beginning import executor_of, open_run
from stepwell.resources.runs.journal import RunJournal
from stepwell.resources.runs.store import OpenedRun
from stepwell.resources.runs.supervised import MustRunAlone, Supervisor


@dataclass(frozen=True)
class LegOrder:
    run_id: UUID
    steps: Sequence[str]
    is_last: bool
    is_heavy: bool
    """Whether the leg is known to need a subprocess."""
    must_be_brief: bool
    """Whether it holds up its workflow, and so must leave heavy steps to another activity."""


@dataclass(frozen=True)
class SettledLeg:
    outcomes: dict[str, Outcome]
    waiting: Waiting | None
    """What the first step with no outcome waits for. The leg's later steps all follow that one."""
    run_status: Status | None = None
    """The run's final status, if this leg has closed it."""
    heavy_step: str | None = None
    """The step from which on a leg that must be brief has left its steps undone."""


class _Leg(NamedTuple):
    order: LegOrder
    run: OpenedRun
    owner: Principal


class _Reached(NamedTuple):
    outcomes: Outcomes
    """All the outcomes that the run has so far."""
    waiting: Waiting | None = None
    run_status: Status | None = None
    token: UUID | None = None
    """The claim on a step that moves with an answer, which another worker would ask for again."""


async def settle_leg(
    backend: Backend, services: WorkerServices, order: LegOrder
) -> SettledLeg | None:
    """Settle the steps in order, or return None if the run is closed. Raises ClaimLost."""
    try:
        async with backend.db.connection() as sql:
            run = await open_run(sql, order.run_id)
            if run.finished_at:
                return None
            automation = await store.automation_of(sql, run)
            owner = await executor_of(sql, run)
    except Failure as denied:
        async with changing(backend) as change:
            await closing.conclude(change, run, (Status.ERROR, ErrorInfo(denied.code, str(denied))))
        return None
    if run.has_made_room:
        await advance_now(backend, RUNS, run.share)
    with working_on(RUNS, run):
        leg = _Leg(order, run, owner)
        outcomes, waiting, status, _ = await _settle_where_it_fits(
            backend, services, leg, automation
        )
    own = {id_: outcome for id_, outcome in outcomes.items() if id_ in order.steps}
    if waiting or status:
        return SettledLeg(own, waiting, status)
    if (undone := _first_undone(order, outcomes)) or not order.is_last:
        return SettledLeg(own, None, heavy_step=undone)
    async with changing(backend) as change:
        ending = None if _has_failed(outcomes) else closing.SUCCESS
        return SettledLeg(own, None, await closing.conclude(change, run, ending))


def _has_failed(outcomes: Outcomes) -> bool:
    return any(each.stops_the_rest for each in outcomes.values())


def _first_undone(order: LegOrder, outcomes: Outcomes) -> str | None:
    return next((each for each in order.steps if each not in outcomes), None)


async def _settle_where_it_fits(
    backend: Backend, services: WorkerServices, leg: _Leg, automation: Automation
) -> _Reached:
    """Settle steps on the event loop until one proves heavy, and the rest in a subprocess."""
    order = leg.order
    outcomes: Outcomes = {}
    token = None
    with services.event_loop.governing(leg.run.definition_id) as governor:
        if not order.is_heavy:
            with suppress(MustRunAlone):
                reached = await _settle(backend, services, leg, automation, governor)
                if not (reached.waiting and governor.is_leaving):
                    return reached
                outcomes, token = reached.outcomes, reached.token
                del reached  # The traceback of its wait holds the leg's data.
    if order.must_be_brief:
        if not governor.exchanges:
            return _Reached(outcomes)
        # An answer cannot pass to another activity, so its own step is settled from this one.
        order = replace(order, steps=list(governor.exchanges))
    work = partial(_settle_in_subprocess, order, leg.owner)
    return await HeavyLeg(backend, services, order.run_id, governor.exchanges, token).run(work)


async def _settle_in_subprocess(
    order: LegOrder, owner: Principal, token: UUID, is_alone: bool, here: Subprocess
) -> _Reached:
    """Settle the steps. Whenever those so far fill the run's share, go on without their data."""
    supervisor = Supervisor(token, is_alone, here.check_in, here.note_step)
    while True:
        async with here.backend.db.connection() as sql:
            run = await open_run(sql, order.run_id)
            automation = await store.automation_of(sql, run)
        leg, governor = _Leg(order, run, owner), here.new_governor()
        with working_on(RUNS, run):
            reached = await _settle(
                here.backend, here.services, leg, automation, governor, supervisor
            )
        if not governor.is_leaving:
            return reached
        del reached
        gc.collect()


async def _settle(
    backend: Backend,
    services: WorkerServices,
    leg: _Leg,
    automation: Automation,
    governor: EffectGovernor,
    supervisor: Supervisor | None = None,
) -> _Reached:
    """Settle the leg's steps, and close a run that they finish in the commit of their records."""
    order, run, owner = leg
    cause, masker = Cause("run", run.id, run.depth + 1), Masker(owner.id)
    read = RunSecrets(backend, run, automation.secret_names, masker)
    traffic = Traffic(run.id, Pauses(backend.db, run.id, are_stored=run.has_pauses))
    actor = Actor(
        backend, services, owner.id, cause, masker, run.root_id, read.note, traffic, governor
    )
    journal = RunJournal(backend, run, masker, governor, services.renewals, supervisor, read.remask)
    world = RunWorld(run, automation, actor, owner, journal)
    # A service may hand back what another step sent it, so every step masks them all.
    known = automation.secret_names.union(run.secret_names)
    if secrets := await _learn(world, known):
        masker.learn_words_around({"secrets": secrets}, _mentions_in(automation))
    trigger = (journal.input,)
    frame = Frame(automation.body, "", trigger, {}, {"run": store.variables_of(run)}, trigger)
    frame = frame if run.is_fresh else frame.holding(await journal.recall(""))
    interpreter = Interpreter(
        journal, world, governor, strict_variables=automation.strict_variables
    )

    async def settle_from(position: int) -> list[int]:
        traffic.begin_step(share_of(automation.body, order.steps[position]))
        await interpreter.settle(frame, order.steps[position])
        return [position + 1] if position + 1 < len(order.steps) else []

    # A bucket must be locked before its run, and only a worker's own process reports an end.
    if may_close := order.is_last and not (run.bucket or supervisor):
        journal.close_after(order.steps[-1])
    try:
        waits = await WorkGroup(settle_from, world).run([0])
        if may_close and not waits and not _has_failed(outcomes := frame.outcomes):
            close = partial(closing.conclude, run=run, ending=closing.SUCCESS)
            return _Reached(outcomes, None, await journal.close_with(close))
        await journal.commit()
        has_answers = not supervisor and any(governor.has_answers(order.steps[at]) for at in waits)
        token = journal.pass_on_claim() if has_answers else None
    finally:
        await journal.release()
    if not order.is_last:  # Another branch may have read a secret that this one's records hold.
        async with backend.db.connection() as sql:
            names = await secrets_read(sql, run.id)
        await _learn(world, names - known)
    return _Reached(frame.outcomes, next(iter(waits.values()), None), token=token)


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
