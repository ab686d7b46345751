"""Starts the target of a schedule or a subscription, with its owner's rights as they are now."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Literal
from uuid import UUID, uuid4

from stepwell.core.access import Principal
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.cause import Cause
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Failure, Forbidden, Refusal, Unavailable
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.triggers.targets import Operation, Targeted
from stepwell.core.view import View
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.change import Change
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.deliveries import accepting as deliveries
from stepwell.resources.errands.store import Errand
from stepwell.resources.events import publishing
from stepwell.resources.executions.chains import ChainStopped
from stepwell.resources.executions.starting import Start
from stepwell.resources.jobs import accepting as jobs
from stepwell.resources.runs import accepting as runs

OutcomeStatus = Literal["STARTED", "WAITING", "SKIPPED", "MISSED", "ERROR"]


@dataclass(frozen=True)
class Outcome:
    status: OutcomeStatus
    reason: str | None = None
    started: dict[str, str] | None = None

    def as_json(self) -> Json:
        return asdict(self)


class Started(View):
    type: Literal["job", "run", "delivery", "event", "purge"]
    id: UUID


class OutcomeView(View):
    status: OutcomeStatus
    reason: str | None = None
    started: Started | None = None


async def start_target(
    change: Change,
    stored: Stored,
    cause: Cause,
    input_: Json = None,
    *,
    nominal_time: datetime | None = None,
    masker: Masker | None = None,
    owner: Principal | None = None,
) -> Outcome:
    """Start the target. One that cannot start leaves nothing behind but the reason.

    A caller that has just read the definition's owner passes it, and spares a second read.
    """
    try:
        async with change.savepoint() as part:
            owner = owner or active_principal(await definitions.get(change.sql, stored.owner_id))
            if not owner:
                raise Forbidden(f'Its owner "{stored.owner}" is disabled or deleted.')
            start = Start(
                owner, cause, input_, masker=masker or Masker(), nominal_time=nominal_time
            )
            type_, id_ = await _start(part, stored.read_as(BaseDefinition), start)
    except Unavailable:
        raise
    except (Refusal, Failure) as refusal:
        # A stopped chain has an incident of its own, and is no fault of the target.
        reason = masker.text(str(refusal)) if masker else str(refusal)
        return Outcome("SKIPPED" if isinstance(refusal, ChainStopped) else "ERROR", reason)
    return Outcome("STARTED", started={"type": type_, "id": str(id_)})


async def _start(change: Change, definition: BaseDefinition, start: Start) -> tuple[str, UUID]:
    if isinstance(definition, Automation):
        return "run", (await runs.accept(change, definition.name, start)).id
    assert isinstance(definition, Targeted)
    target = definition.target
    if target.job_template:
        job = await jobs.accept(change, target.job_template, start, source=definition)
        return "job", job.id
    if target.automation:
        return "run", (await runs.accept(change, target.automation, start)).id
    if target.agent:
        events = {"events": start.input} if isinstance(start.input, list) else start.input
        asked = replace(start, input={**(definition.input or {}), **(events or {})})
        return "run", (await runs.accept_for_agent(change, target.agent, asked)).id
    assert target.operation
    return await _start_operation(change, target.operation, start)


async def _start_operation(change: Change, operation: Operation, start: Start) -> tuple[str, UUID]:
    """Carry out an operation, and return the type and the id of what it started.

    In a subscription, an operation with no message or body of its own passes the event on.
    """
    if event := operation.publish_event:
        if "message" not in event.model_fields_set and start.input is not None:
            event = event.model_copy(update={"message": start.input})
        deeper = replace(start.cause, depth=start.cause.depth + 1)
        return "event", await publishing.publish(change, event, replace(start, cause=deeper))
    if webhook := operation.send_webhook:
        if "body" not in webhook.model_fields_set:
            webhook = webhook.model_copy(update={"body": start.input})
        return "delivery", await deliveries.accept(change, webhook, start)
    assert operation.purge_history
    assert start.caller
    start.caller.require_instance_admin("purge history")
    id_ = uuid4()
    await Errand.PURGE_HISTORY.send(change, id_, argument=operation.purge_history.older_than)
    return "purge", id_
