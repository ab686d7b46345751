"""The one step of a design: an agent writes an automation, and mends it until it is valid."""

import asyncio
from dataclasses import dataclass

from stepwell.authoring.designer import drafting
from stepwell.authoring.designer.briefing import briefing
from stepwell.authoring.designer.service import RESERVED_KEYS, name_patterns
from stepwell.core.access import Kind
from stepwell.core.agents.transcript import Prompt
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.design import DesignStep
from stepwell.core.documents.yaml_writer import write
from stepwell.core.errors import Invalid, TooLarge
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import either
from stepwell.core.steps.base import Result
from stepwell.effects.actor import Actor
from stepwell.effects.agents.model import usable_agent
from stepwell.effects.agents.turn import AnswerFormat, Rejected, Turn
from stepwell.effects.steps.call import StepCall
from stepwell.resources.definitions import store as definitions

_TRIES = 5
_TASK = (
    "You design automations for Stepwell. A person reviews your draft before it is saved. Answer "
    'with JSON: "yaml" is the whole automation as one YAML document, and "notes" is a sentence or '
    "two on what you assumed and what the person must still set up. When you change an "
    "automation, keep all that you were not asked to change. A new one's name must match {names}."
)
# The automation comes as text: providers that hold a model to a schema allow no open objects.
_ANSWER = {
    "type": "object",
    "properties": {"yaml": {"type": "string"}, "notes": {"type": "string"}},
    "required": ["yaml", "notes"],
    "additionalProperties": False,
}


async def perform(step: DesignStep, call: StepCall) -> Result:
    [request], account = call.items, await call.actor.account()
    agent = (await usable_agent(call, step.agent)).read_as(Agent).model_copy(update={"tools": []})
    task = _TASK.format(names=either(name_patterns(account) or ["*"]))
    parts = [task, agent.instructions, await briefing(call.actor.backend, account)]
    prompt = request["description"]
    if shown := _without(request["automation"], *RESERVED_KEYS):
        prompt += f"\n\nThe automation to change:\n\n{await asyncio.to_thread(write, [shown])}"
    answer_format = AnswerFormat(_ANSWER, _Review(call.actor, request["automation"]).accept, _TRIES)
    turn = Turn(call, agent, "\n\n".join(filter(None, parts)), answer_format)
    return Result([await turn.take(Prompt(prompt))])


@dataclass(frozen=True)
class _Review:
    """Checks each of the model's answers, and turns a valid one into a draft."""

    actor: Actor
    original: dict[str, Json]

    async def accept(self, answer: Json) -> Json:
        if not isinstance(answer, dict) or not isinstance(answer.get("yaml"), str):
            raise Rejected('It must be a JSON object with "yaml" and "notes", both text.')
        try:
            account = await self.actor.account()
            written = await drafting.read(self.actor.backend, account, answer["yaml"])
            draft = await self._as_draft(written)
            draft, warnings = await drafting.completed(self.actor.backend, account, draft)
        except (Invalid, TooLarge) as refusal:
            raise Rejected(str(refusal)) from None
        notes = answer["notes"] if isinstance(answer.get("notes"), str) else ""
        return {"definition": draft, "notes": notes, "warnings": warnings}

    async def _as_draft(self, written: dict[str, Json]) -> dict[str, Json]:
        if written.get("kind") != "Automation":
            raise Invalid('"kind" must be "Automation".')
        name = self.original.get("name") or await self._free_name(written.get("name"))
        kept = {key: self.original[key] for key in RESERVED_KEYS if key in self.original}
        return _without(written, *RESERVED_KEYS) | {"name": name} | kept

    async def _free_name(self, wish: Json) -> Json:
        """Return an unused name, so that applying the draft replaces and restores nothing."""
        async with self.actor.backend.db.connection() as sql:
            existing = await definitions.resources(sql, Kind.AUTOMATION, with_deleted=True)
        taken, name, number = {each.name for each in existing.values()}, wish, 1
        while isinstance(name, str) and name in taken:
            name = f"{wish}-{(number := number + 1)}"
        return name


def _without(document: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: value for key, value in document.items() if key not in keys}
