"""Routes that check and explain what is being edited, and save nothing."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import ValidationError

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Services
from stepwell.api.responses import answer
from stepwell.authoring.definitions import DemoData
from stepwell.authoring.drafts import definitions, triggers
from stepwell.authoring.drafts.definitions import ReadDocument, Validation
from stepwell.authoring.drafts.triggers import CronView, Trial, TrialResult
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, may_be_raw, problems_in
from stepwell.core.triggers.timing import CronTiming

router = router_for("Drafts", is_advisory=True)


class Draft(Model):
    definition: Annotated[Json, may_be_raw]
    """The definition, as PUT takes it."""


class Text(Model):
    text: str


@router.post("/validate", response_model=Validation)
async def validate_draft(backend: Services, caller: Caller, body: Draft) -> Response:
    """Find the mistakes and warnings that saving a definition would give, and where each is."""
    return answer(await definitions.validate(backend, caller, body.definition))


@router.post("/read-yaml", response_model=ReadDocument)
async def read_yaml(backend: Services, caller: Caller, body: Text) -> Response:
    """Convert one YAML document to JSON. Only its syntax is checked."""
    return answer(await definitions.read(backend, caller, body.text))


@router.post("/propose-demo-data", response_model=DemoData)
async def propose_demo_data(backend: Services, caller: Caller, body: Draft) -> Response:
    """Propose demo data from the variables that an automation uses."""
    return answer(await definitions.demo_data(backend, caller, body.definition))


@router.get("/cron", response_model=CronView)
async def explain_cron(
    _caller: Caller,
    cron: Annotated[str, Query(max_length=1000)],
    timezone: Annotated[str, Query(max_length=100)] = "UTC",
    count: Annotated[int, Query(ge=1, le=20)] = 5,
) -> Response:
    """Describe a cron expression in words, and give its next times."""
    try:
        timing = CronTiming(cron=cron, timezone=timezone)
    except ValidationError as error:
        problems = problems_in(error)
        raise Invalid(" ".join(each.message for each in problems), problems) from None
    return answer(triggers.explain_cron(timing, count))


@router.post("/try-event", response_model=TrialResult)
async def try_event(backend: Services, caller: Caller, body: Trial) -> Response:
    """Tell whether a filter passes a sample event, and what the target gets. Nothing starts."""
    return answer(await triggers.try_event(backend, caller, body))
