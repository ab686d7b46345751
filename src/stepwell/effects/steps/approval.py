"""The effect of the `approval` step, which agents' tool calls share."""

from collections.abc import Sequence

from stepwell.core.errors import TooLarge
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.approval import APPROVED, REJECTED, ApprovalStep
from stepwell.core.steps.base import TIMEOUT, Result
from stepwell.effects.steps.awaiting import Awaiting
from stepwell.effects.steps.call import StepCall
from stepwell.resources.approvals import service as approvals
from stepwell.resources.change import changing

_LONGEST_MESSAGE = 20_000


async def perform(step: ApprovalStep, call: StepCall) -> Result:
    request = step.request(call.variables)
    decision = await decision_on(
        Awaiting(call), request["approvers"], request["message"], step.timeout
    )
    if decision is None:
        call.notes.warn(f"Nobody decided within {step.timeout:g} s.")
        return Result(branch=TIMEOUT)
    return Result([decision], APPROVED if decision["approved"] else REJECTED)


async def decision_on(
    awaiting: Awaiting, approvers: Sequence[str], message: str, timeout: float | None
) -> Json:
    """Ask the approvers once, and return their decision, or None if the time is up.

    Raises Waiting until then.
    """
    call = awaiting.call
    if len(message) > _LONGEST_MESSAGE:
        raise TooLarge(f"The message is over the limit of {_LONGEST_MESSAGE:,} characters.")
    if not (wait := await awaiting.find()):
        await call.confirm()
        async with changing(call.actor.backend) as change:
            ids = await approvals.approver_ids(change.sql, approvers)
            shown = call.actor.masker.text(message)
            wait = await awaiting.begin(
                change.sql, "approval", timeout, approver_ids=ids, request=shown
            )
            await approvals.ask(change, wait.id, ids)
    call.notes.detail.update(approvalId=str(wait.id), approvers=list(approvers), message=message)
    return (await awaiting.ended(wait)).decision
