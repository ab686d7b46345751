"""Follows a chain of executions, and stops one that runs away."""

from dataclasses import replace
from uuid import UUID

from stepwell.core import limits
from stepwell.core.cause import Cause, Chain
from stepwell.core.errors import Invalid
from stepwell.core.events import FAILURE_EVENTS
from stepwell.core.incidents import IncidentCause
from stepwell.db.database import Sql
from stepwell.resources.change import Change, changing
from stepwell.resources.executions import chain_store
from stepwell.resources.executions.rows import BucketedRow, ExecutionRow
from stepwell.resources.incidents import reporting

HEARD_FAILURES = 2
"""Handlers hear of a failure, and of the failures of its handlers, but of none after those."""


class ChainStopped(Invalid):
    """A start was refused because the chain behind it is too long, or keeps going round."""


def chain_of(row: ExecutionRow | chain_store.Link) -> Chain:
    """Return the chain up to and including this execution."""
    return row.chain or Chain(row.id).entering(row.definition_id)


async def behind(sql: Sql, cause: Cause) -> Chain | None:
    """Return the chain that a start for this cause continues, if any."""
    if cause.chain or not cause.parent_id:
        return cause.chain
    parent = await chain_store.find_link(sql, cause.parent_id)
    return chain_of(parent) if parent else Chain(cause.parent_id)


def extended(
    chain: Chain, cause: Cause, definition_id: UUID | None, event_type: str | None
) -> Chain:
    """Return the chain with one more execution, of this definition or this type of event."""
    chain = chain.entering(cause.subscription_id, definition_id)
    return replace(chain, failures=chain.failures + (event_type in FAILURE_EVENTS))


def check_depth(
    change: Change, chain: Chain | None, cause: Cause, definition_id: UUID | None
) -> None:
    """Raise ChainStopped if a start of this definition would be past the depth limit."""
    if cause.depth > limits.CAUSE_DEPTH:
        raise _stopped(
            change,
            cause.subscription_id or definition_id or (chain.latest if chain else None),
            cause,
            f"This start is at depth {cause.depth} of a chain of executions, and the limit is "
            f"{limits.CAUSE_DEPTH}. Look for an automation or job that starts itself.",
        )


async def count_reentry(
    change: Change, chain: Chain, cause: Cause, definition_id: UUID | None
) -> None:
    """Count a start that comes back to where its chain has been. Raises ChainStopped.

    Branches that never come back are not counted, so fan-out has no cap.
    """
    entered = (cause.subscription_id, definition_id)
    again = next((id_ for id_ in entered if id_ in chain.through), None)
    if again and await chain_store.count_reentry(change.sql, chain.root_id) > limits.REENTRIES:
        raise _stopped(
            change,
            again,
            cause,
            f"The work that began with execution {chain.root_id} has come round to what it had "
            f"already passed through {limits.REENTRIES:,} times, which is the limit. Look for "
            "automations, jobs or subscriptions that start each other.",
        )


def _stopped(change: Change, blamed: UUID | None, cause: Cause, message: str) -> ChainStopped:
    """Make the refusal. It rolls its change back, so the incident gets a change of its own."""

    async def report(definition_id: UUID) -> None:
        async with changing(change.backend) as own:
            await report_cycle(own, definition_id, cause, message)

    if blamed:
        change.despite_rollback.append(lambda: report(blamed))
    return ChainStopped(message)


async def report_cycle(change: Change, definition_id: UUID, cause: Cause, message: str) -> None:
    """Report a stopped chain. The incident's events begin a new one, lest they be stopped too."""
    start = f"A start that followed from {cause.type} {cause.id}" if cause.id else "A start"
    message = f"{start} was refused. {message}"
    await reporting.report(change, definition_id, IncidentCause.CYCLE, "chain_stopped", message)


def is_beyond_handlers(row: BucketedRow) -> bool:
    """Tell whether this run's or job's failure would be one too many for handlers to hear."""
    return chain_of(row).failures >= HEARD_FAILURES


async def report_handler(change: Change, row: BucketedRow, noun: str, reason: str) -> None:
    """Raise the incident that takes the place of further handlers and notices."""
    message = (
        f"{noun.capitalize()} {row.id} failed while it handled the failure of another "
        f"handler, so no more handlers are started. {reason}"
    )
    await reporting.report(
        change,
        row.definition_id,
        IncidentCause.HANDLER,
        "handler_failed",
        message.strip(),
        row.id,
    )


async def resolve_handler(change: Change, row: BucketedRow) -> None:
    """Resolve the incident of a failing handler, one of whose runs or jobs has finished."""
    await reporting.resolve(change, row.definition_id, IncidentCause.HANDLER, after=row.id)
