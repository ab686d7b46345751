"""The route that sums up how the installation's work stands."""

from typing import Annotated

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Services
from stepwell.api.responses import answer
from stepwell.resources.overview import service
from stepwell.resources.overview.views import Overview

router = router_for("Overview")


@router.get("/overview", response_model=Overview)
async def get_overview(
    backend: Services, caller: Caller, hours: Annotated[int, Query(ge=1, le=720)] = 24
) -> Response:
    """Get what is failing, waiting and due next, with throughput, durations and buckets."""
    return answer(await service.get(backend, caller, hours))
