"""Trying a schedule or a subscription that is not saved. Nothing here starts anything."""

from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from stepwell.authoring.checking import apart
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.base_definition import Name
from stepwell.core.conditions.evaluate import try_filter
from stepwell.core.conditions.model import Condition, filter_problems
from stepwell.core.definitions.event import Event
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Invalid
from stepwell.core.events import ENVELOPE, EventType, Metadata
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import Model, may_be_raw
from stepwell.core.triggers.timing import CronTiming
from stepwell.core.view import View
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights


class CronView(View):
    words: str
    times: list[datetime]


class Trial(Model):
    """A sample event, and the parts of a subscription that decide what it leads to."""

    type: EventType
    message: Annotated[Json, may_be_raw] = {}
    metadata: Metadata = {}
    filter: Condition | None = None
    job_template: Name | None = None
    input: dict[str, Json] | None = None
    input_mode: Literal["override", "replace"] = "override"


class TrialResult(View):
    matches: bool
    reason: str | None
    """The reason why the event does not match."""
    warnings: list[str]
    input: Json
    """The input that the target would get."""
    template_input: Json
    """The value that a job would read as `api.input("templateInputs")`."""


def explain_cron(timing: CronTiming, count: int) -> CronView:
    from cron_descriptor import Options, get_description

    options = Options(locale_code="en_US", use_24hour_time_format=True)
    return CronView(
        words=get_description(" ".join(timing.cron.split()), options),
        times=list(islice(timing.times.times_after(datetime.now(UTC)), count)),
    )


async def try_event(backend: Backend, caller: Principal, trial: Trial) -> TrialResult:
    problems = list(filter_problems(trial.filter, ENVELOPE, "filter"))
    if mistakes := [each.message for each in problems if not each.is_warning]:
        raise Invalid(" ".join(mistakes), problems)
    envelope = {key: getattr(trial, key) for key in ENVELOPE}
    reason, warnings = None, list[str]()
    if trial.filter:
        data = encode(envelope)
        reason, warnings = await apart(backend, caller, len(data), try_filter, trial.filter, data)
    return TrialResult(
        matches=reason is None,
        reason=reason,
        warnings=[each.message for each in problems] + warnings,
        input=envelope,
        template_input=await _template_input(backend, caller, trial),
    )


async def _template_input(backend: Backend, caller: Principal, trial: Trial) -> Json:
    if not trial.job_template:
        return None
    async with backend.db.connection() as sql:
        stored = await rights.authorized(
            sql, caller, Action.READ, Kind.JOB_TEMPLATE, trial.job_template
        )
    subscription = Event.model_validate(
        {"kind": "Event", "name": "trial", "target": {"jobTemplate": trial.job_template}}
        | trial.model_dump(by_alias=True, include={"type", "input", "input_mode"})
    )
    return subscription.template_input(stored.read_as(JobTemplate).options.input)
