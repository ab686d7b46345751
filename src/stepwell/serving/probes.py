"""The routes for an orchestrator's probes and for Prometheus."""

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from stepwell.adapters.telemetry import metrics
from stepwell.resources.backend import Backend
from stepwell.resources.overview.gauges import Gauges

router = APIRouter(tags=["Public"])


def attach_backend(app: FastAPI, backend: Backend) -> None:
    """Give the application the backend that its routes work with and report on."""
    app.state.backend, app.state.gauges = backend, Gauges(backend)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """Report that the process is up."""
    return {"status": "ok"}


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz")
async def check_readiness(request: Request, response: Response) -> dict[str, str]:
    """Report whether PostgreSQL takes writes and Temporal answers.

    While Temporal is down, starts are still accepted, and only wait.
    """
    backend: Backend = request.app.state.backend
    states = await backend.states()
    response.status_code = 200 if set(states.values()) == {"ok"} else 503
    return states


@router.head("/metrics", include_in_schema=False)
@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """Give the metrics in Prometheus's text format."""
    gauges: Gauges = request.app.state.gauges
    return Response(await gauges.exposition(), media_type=metrics.CONTENT_TYPE)
