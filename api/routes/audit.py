"""The route that lists the audit log."""

from typing import Annotated

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.db.paging import Page
from stepwell.resources.audit import service
from stepwell.resources.audit.service import AuditEntry

router = router_for("Audit")

Label = Annotated[str | None, Query(pattern=r"^[\w./()-]+$")]


@router.get("/audit", response_model=Page[AuditEntry])
async def list_audit_entries(
    backend: Services, caller: Caller, window: Paging, actor: Label = None, target: Label = None
) -> Response:
    """List audit entries, newest first. A target looks like `automation/triage` or `run/ID`."""
    return answer(await service.list_entries(backend, caller, window, actor, target))
