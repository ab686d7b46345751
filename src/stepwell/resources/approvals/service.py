"""Asks for approvals, and records the decisions."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Self
from uuid import UUID, uuid5

from pydantic import Field

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.errors import Conflict, Failure, Forbidden, NotFound
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import either
from stepwell.core.view import View, timestamp
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.approvals import store
from stepwell.resources.approvals.store import ApprovalRow
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.errands.store import Errand
from stepwell.resources.executions import reading
from stepwell.resources.executions.store import RUNS
from stepwell.resources.executions.waking import wake_run


class ApprovalView(View):
    id: UUID
    status: Literal["WAITING", "APPROVED", "REJECTED", "EXPIRED", "CANCELLED"]
    automation: str
    run_id: UUID
    step: str = Field(validation_alias="address")
    message: Json = Field(validation_alias="request")
    approvers: list[str]
    decision: Json
    """The decision, with the keys `approved`, `by`, `comment` and `at`."""
    created_at: datetime
    expires_at: datetime | None

    @classmethod
    def of(cls, row: ApprovalRow, **others: Any) -> Self:
        if row.decision:
            status = "APPROVED" if row.decision["approved"] else "REJECTED"
        elif row.expires_at and row.expires_at <= (row.ended_at or datetime.now(UTC)):
            status = "EXPIRED"
        else:
            status = "CANCELLED" if row.ended_at else "WAITING"
        return super().of(row, status=status, **others)


async def approver_ids(sql: Sql, names: Sequence[str]) -> list[UUID]:
    """Return the ids of the named users who are active. Raises Failure if none is."""
    users = await definitions.resources(sql, Kind.USER)
    named = [id_ for id_, user in users.items() if user.name in names]
    if ids := [id_ for id_ in named if active_principal(await definitions.get(sql, id_))]:
        return ids
    given = f"None of {either(names[:5])} is an active user" if names else "It names no approver"
    raise Failure("no_approver", f"{given}, so nobody could approve.")


async def ask(change: Change, wait_id: UUID, approvers: Sequence[UUID]) -> None:
    """Send each approver an e-mail, if this instance sends any."""
    if not change.backend.settings.smtp_url:
        return
    for approver_id in approvers:
        both = [str(wait_id), str(approver_id)]
        await Errand.ASK_APPROVER.send(change, uuid5(wait_id, both[1]), argument=both)


async def _readable(sql: Sql, caller: Principal, id_: UUID) -> ApprovalRow:
    if not (approval := await store.find(sql, id_)):
        raise NotFound(f"There is no approval {id_}.")
    if caller.id not in approval.approver_ids:
        await reading.authorized(sql, RUNS, caller, Action.READ, approval.run_id)
    return approval


async def get(backend: Backend, caller: Principal, id_: UUID) -> ApprovalView:
    async with backend.db.connection() as sql:
        return ApprovalView.of(await _readable(sql, caller, id_))


async def list_open(backend: Backend, caller: Principal, window: Window) -> Page[ApprovalView]:
    """List the approvals that wait for the caller, oldest first."""
    async with backend.db.connection() as sql:
        return (await store.open_for(sql, caller.id, window)).map(ApprovalView.of)


async def decide(
    backend: Backend, caller: Principal, id_: UUID, *, approved: bool, comment: str | None
) -> ApprovalView:
    """Approve or reject as one of the named approvers, for whom no role can stand in.

    The first decision stands, and making the same one twice is no error.
    """
    decision = {"approved": approved, "by": caller.name, "comment": comment}
    async with changing(backend) as change:
        sql = change.sql
        approval = await _readable(sql, caller, id_)
        if caller.id not in approval.approver_ids:
            raise Forbidden(f"Only {either(approval.approvers)} may decide this.")
        if await store.decide_if_open(sql, id_, {**decision, "at": timestamp(datetime.now(UTC))}):
            action = "run.approved" if approved else "run.rejected"
            target = f"run/{approval.run_id}"
            await audit.record(sql, caller.name, action, target, step=approval.address)
            await wake_run(change, approval.run_id, approval.address)
        view = ApprovalView.of(await _readable(sql, caller, id_))
    made = view.decision or {}
    if (made.get("approved"), made.get("by")) != (approved, caller.name):
        by = f', by "{made["by"]}"' if made else ""
        raise Conflict(f"The approval has ended already, as {view.status}{by}.")
    return view
