from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from stepwell.adapters.telemetry import metrics
from stepwell.api.parameters import Services
from stepwell.core.definitions.schema import definition_schema
from stepwell.core.jsonvalue import Json

router = APIRouter(tags=["Public"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@router.get("/readyz")
async def check_readiness(backend: Services, response: Response) -> dict[str, str]:
    """PostgreSQL takes writes, and Temporal answers. Without Temporal, starts only wait."""
    states = await backend.states()
    response.status_code = 200 if set(states.values()) == {"ok"} else 503
    return states


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(await request.app.state.gauges.exposition(), media_type=metrics.CONTENT_TYPE)


@router.get("/schema.json")
async def get_schema() -> dict[str, Json]:
    """The JSON Schema of a definition file."""
    return definition_schema()
