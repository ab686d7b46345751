"""Asking an agent's model on behalf of a step: rights, budget, key, outages and price."""

import asyncio
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import import_module

from stepwell.authoring.checks.agents import missing_key
from stepwell.core.access import Action, Kind
from stepwell.core.agents.prices import credits_for
from stepwell.core.agents.transcript import Answer, Question
from stepwell.core.backoff import backoff
from stepwell.core.definitions.agent import Agent
from stepwell.core.errors import Failure
from stepwell.core.interpreter.state import PinnedAgent
from stepwell.core.interpreter.waiting import Waiting
from stepwell.effects.steps.call import StepCall
from stepwell.resources.credits.service import require_credit
from stepwell.resources.definitions import rights
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored

_MOST_TRIES = 8
_LONGEST_BACKOFF = 60
_LONGEST_RETRY_AFTER = 3600


async def usable_agent(call: StepCall, name: str) -> Stored:
    """Return an agent that the step's account may run. Raises Forbidden or NotFound."""
    account = await call.actor.account()
    async with call.actor.backend.db.connection() as sql:
        return await rights.authorized(sql, account, Action.RUN, Kind.AGENT, name)


async def pinned_agent(call: StepCall, name: str) -> Agent:
    """Return the agent as it was when this try began, so an approved call is the one made."""
    stored = await usable_agent(call, name)
    state = call.context.record.state
    version, owner = state.agent = state.agent or PinnedAgent(stored.version, stored.owner)
    if owner != stored.owner:
        raise Failure("agent_changed", f'The agent "{name}" got another owner during its turn.')
    async with call.actor.backend.db.connection() as sql:
        return definitions.parse(await definitions.spec_at(sql, stored.id, version), Agent)


async def ask_model(call: StepCall, agent: Agent, question: Question, timeout: float) -> Answer:
    """Send the agent's model one request, and return its answer with the price.

    Raises Failure, or Waiting while the provider is to be left alone.
    """
    actor, state = call.actor, call.context.record.state
    if (due := state.ask_again_at) and due > datetime.now(UTC):
        call.notes.detail.update(outage=state.outage)
        raise Waiting(due)
    stored = await usable_agent(call, agent.name)
    async with actor.backend.db.connection() as sql:
        await require_credit(sql, actor.executor_id)
        prices = (await definitions.policy(sql)).prices
    key = await _key_of(call, stored, agent)
    await asyncio.to_thread(_import_for, agent.provider)
    from stepwell.adapters.models.asking import ask

    try:
        async with actor.traffic.slot():
            await call.context.mark.set()
            await call.confirm()
            answer = await ask(actor.services.http, agent, key, question, timeout)
    except Failure as failure:
        raise _wait_or_failure(failure, call) from None
    state.outages = 0
    answer.credits = credits_for(agent.model, answer.tokens, prices)
    return answer


@cache
def _import_for(provider: str) -> None:
    """Import a provider's libraries. Call it in a thread, so that leases are renewed meanwhile."""
    for module in (
        "stepwell.adapters.models.asking",
        f"pydantic_ai.models.{provider}",
        "genai_prices.data",
    ):
        import_module(module)


async def _key_of(call: StepCall, stored: Stored, agent: Agent) -> str | None:
    owner = replace(call.actor, executor_id=stored.owner_id)
    try:
        return await owner.secret(agent.key_secret) if agent.key_secret else None
    except Failure as failure:
        if failure.code != "no_access":
            raise
        raise Failure("no_model", missing_key(agent, stored.owner), is_permanent=True) from None


def _wait_or_failure(failure: Failure, call: StepCall) -> Failure | Waiting:
    """Return how long to wait after a failed request, or the failure if waiting will not help.

    The backoff is exponential with jitter, and never shorter than the provider asks.
    """
    state = call.context.record.state
    outages = state.outages + 1
    if failure.code != "model_unavailable" or outages >= _MOST_TRIES:
        return failure
    if failure.retry_after > _LONGEST_RETRY_AFTER:
        return failure
    delay = backoff(outages, 0.5, _LONGEST_BACKOFF, _MOST_TRIES) * random.uniform(1, 1.25)
    due = datetime.now(UTC) + timedelta(seconds=max(delay, failure.retry_after))
    state.outages, state.ask_again_at = outages, due
    state.outage = call.actor.masker.brief(str(failure))
    call.notes.detail.update(outage=state.outage)
    return Waiting(due)
