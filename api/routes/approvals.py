"""Routes that list and decide approvals."""

from uuid import UUID

from fastapi import Response
from pydantic import Field

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.core.model import Model
from stepwell.db.paging import Page
from stepwell.resources.approvals import service
from stepwell.resources.approvals.service import ApprovalView

router = router_for("Approvals")


class Decision(Model):
    comment: str | None = Field(None, max_length=10_000)


@router.get("/approvals", response_model=Page[ApprovalView])
async def list_approvals(backend: Services, caller: Caller, window: Paging) -> Response:
    """List the approvals that are waiting for you."""
    return answer(await service.list_open(backend, caller, window))


@router.get("/approvals/{id}", response_model=ApprovalView)
async def get_approval(backend: Services, caller: Caller, id: UUID) -> Response:
    return answer(await service.get(backend, caller, id))


@router.post("/approvals/{id}/approve", response_model=ApprovalView)
async def approve(backend: Services, caller: Caller, id: UUID, body: Decision) -> Response:
    return answer(await service.decide(backend, caller, id, approved=True, comment=body.comment))


@router.post("/approvals/{id}/reject", response_model=ApprovalView)
async def reject(backend: Services, caller: Caller, id: UUID, body: Decision) -> Response:
    return answer(await service.decide(backend, caller, id, approved=False, comment=body.comment))
