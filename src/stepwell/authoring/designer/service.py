"""Starting and reading designs: runs of an agent that draft an automation, and save nothing."""

import json
from dataclasses import replace
from uuid import UUID

from pydantic import Field

from stepwell.authoring.designer import drafting
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.base_definition import Name
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Forbidden, NotFound, TooLarge
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import Model
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.executions import reading
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import RUNS_WITH_TOTALS
from stepwell.resources.payloads.documents import open_field
from stepwell.resources.runs import accepting, views
from stepwell.resources.runs.views import RunSummary

RESERVED_KEYS = ("owner", "version", "activeVersion", "layout")
"""The keys of an automation that the model neither sees nor sets."""

_USUAL_AGENT = "designer"
_LARGEST_AUTOMATION = 200_000
_OWN_KEYS = {field.alias for field in Automation.model_fields.values()}


class DesignRequest(Model):
    description: str = Field(max_length=20_000, pattern=r"\S")
    """What the automation should do, or what should change in it."""
    automation: dict[str, Json] | None = None
    """The automation to change, as it stands in an editor. It may have mistakes."""
    agent: Name = _USUAL_AGENT


class DesignView(RunSummary):
    definition: Json = None
    """The draft, once the design is FINISHED."""
    notes: Json = ""
    """The model's notes on what it assumed, and on what is left to set up."""
    warnings: Json = []


async def start(backend: Backend, request: DesignRequest, start: Start) -> UUID:
    # What a read shows beside a definition is not for a model. It may hold a hook's key.
    given = {key: each for key, each in (request.automation or {}).items() if key in _OWN_KEYS}
    if len(encode(given)) > _LARGEST_AUTOMATION:
        raise TooLarge(f"The designer takes an automation of up to {_LARGEST_AUTOMATION:,} bytes.")
    assert start.caller
    await _require_author(backend, start.caller, given)
    async with changing(backend) as change:
        agent = await definitions.find(change.sql, Kind.AGENT, request.agent)
        if request.agent == _USUAL_AGENT and (not agent or agent.deleted_at):
            raise NotFound(
                "The designer needs a model. Name an agent, or apply {kind: Agent, name: "
                f'{_USUAL_AGENT}, model: "anthropic:NAME", shared: true}} and set its key: '
                "stepwell secret set anthropic-api-key"
            )
        start = replace(start, input={"description": request.description, "automation": given})
        run = await accepting.accept_for_agent(change, request.agent, start, is_design=True)
    return run.id


async def _require_author(backend: Backend, caller: Principal, given: dict[str, Json]) -> None:
    """Refuse a caller who could not save the draft.

    No model could mend these refusals, so they come before anything is billed.
    """
    if given.get("name"):
        fixed = {key: given[key] for key in ("name", *RESERVED_KEYS) if key in given}
        simplest = {"kind": "Automation", "steps": [{"type": "set", "values": {}}]}
        await drafting.warnings_of(backend, caller, simplest | fixed)
    elif not name_patterns(caller):
        raise Forbidden(
            f'"{caller.name}" may not create automations. '
            "That needs AUTOMATION_ADMIN, or a grant automation:NAME:write."
        )


def name_patterns(caller: Principal) -> list[str]:
    """Return patterns for the names of the automations that the caller may create."""
    if caller.may_all(Action.WRITE, Kind.AUTOMATION):
        return ["*"]
    return caller.patterns(Action.WRITE, Kind.AUTOMATION)


async def get(backend: Backend, caller: Principal, id_: UUID, wait: float = 0) -> DesignView:
    run = await reading.awaited(backend, RUNS_WITH_TOTALS, caller, id_, wait)
    if not run.is_design:
        raise NotFound(f"There is no design {id_}.")
    async with backend.db.connection() as sql:
        [step] = await views.step_views(sql, run, "")
    output = await open_field(backend, step, "output")
    [result] = json.loads(await output.read(0, output.size)) or [{}]
    return DesignView.of(run, **result, **({"error": step.error} if step.error else {}))
