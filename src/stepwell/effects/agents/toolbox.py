"""The tools that an agent is allowed, as its model sees and calls them."""

import re
from dataclasses import dataclass
from typing import Self

from stepwell.core import limits
from stepwell.core.access import Action, Kind
from stepwell.core.agents.transcript import FINAL_TOOL, ToolOffer, ToolUse
from stepwell.core.definitions.agent import Agent, AgentTool
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.jsonvalue import Json, to_text
from stepwell.core.notes import Notes
from stepwell.core.phrases import suggest
from stepwell.core.tools.base import Tool
from stepwell.effects.actor import Actor
from stepwell.effects.pacing.gate import Pace
from stepwell.effects.steps.approval import decision_on
from stepwell.effects.steps.awaiting import Awaiting
from stepwell.effects.steps.call import StepCall
from stepwell.effects.steps.child import Child
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.catalog import call_tool, find_tool, tools_of
from stepwell.effects.tools.parts import Parts
from stepwell.resources.definitions import rights


@dataclass(frozen=True)
class _Allowed:
    """One tool or automation that an agent may call, with the entry that allows it."""

    entry: AgentTool
    tool: Tool | None
    """The tool to call, or None if the entry names an automation."""
    description: str

    @property
    def label(self) -> str:
        return self.tool.name if self.tool else str(self.entry.automation)

    def offer(self, name: str) -> ToolOffer:
        schema: dict[str, Json] = (
            self.tool.schema if self.tool else {"type": "object", "additionalProperties": True}
        )
        fixed = self.entry.fixed
        shut = {*fixed, *(self.tool.shut_to_model(fixed) if self.tool else ())}
        open_to_it = {
            "properties": {k: v for k, v in schema.get("properties", {}).items() if k not in shut},
            "required": [key for key in schema.get("required", ()) if key not in shut],
        }
        return ToolOffer(name, self.entry.description or self.description, schema | open_to_it)


@dataclass(frozen=True)
class Toolbox:
    call: StepCall
    allowed: dict[str, _Allowed]

    @classmethod
    async def open(cls, call: StepCall, agent: Agent) -> Self:
        """Look up the agent's tools with the rights of the run's owner.

        Raises Failure or Forbidden.
        """
        found: list[_Allowed] = []
        # A tool that is listed by itself keeps its own terms, whatever its toolset's are.
        for entry in sorted(agent.tools, key=lambda each: bool(each.toolset)):
            listed = {each.label for each in found} if entry.toolset else set()
            found += [
                each for each in await _expanded(call.actor, entry) if each.label not in listed
            ]
        if len(found) > limits.AGENT_TOOLS:
            message = f"The agent has {len(found)} tools, and the limit is {limits.AGENT_TOOLS}."
            raise Failure("too_many_tools", message, is_permanent=True)
        allowed: dict[str, _Allowed] = {}
        for each in found:
            name = each.entry.name or re.sub(r"[^A-Za-z0-9_-]", "_", each.label)[-60:]
            is_taken = name in allowed or name == FINAL_TOOL
            allowed[f"{name}_{len(allowed)}" if is_taken else name] = each
        return cls(call, allowed)

    @property
    def offers(self) -> list[ToolOffer]:
        return [each.offer(name) for name, each in self.allowed.items()]

    async def use(self, use: ToolUse, part: str) -> list[Json]:
        """Make a call that the model asked for, and return its items.

        Raises Waiting, or a Failure whose message is meant for the model.
        """
        if not (allowed := self.allowed.get(use.name)):
            message = f'There is no tool "{use.name}".{suggest(use.name, self.allowed)}'
            raise Failure("unknown_tool", message)
        if not isinstance(use.arguments, dict):
            raise Failure("invalid_arguments", "The arguments must be a JSON object.")
        fixed = allowed.entry.fixed
        chosen = allowed.tool.from_model(use.arguments, fixed) if allowed.tool else use.arguments
        arguments = chosen | fixed
        with refusals_as_failures():
            if allowed.entry.approvers:
                await self._get_approval(allowed, arguments, part)
            if allowed.tool:
                return await self._call(allowed, arguments, part)
            child = Child(Awaiting(self.call, part), Kind.AUTOMATION, allowed.label, arguments)
            return await child.result()

    async def _get_approval(self, allowed: _Allowed, arguments: dict[str, Json], part: str) -> None:
        if allowed.tool:
            allowed.tool.check(arguments, self.call.actor.masker)
        decision = await decision_on(
            Awaiting(self.call, f"{part}/approval"),
            allowed.entry.approvers,
            f"An agent asks to call {allowed.label} with:\n\n{to_text(arguments)}",
            allowed.entry.approval_timeout,
        )
        del self.call.notes.detail["approvalId"]
        if decision is None:
            raise Failure("not_approved", "Nobody approved this call in time, so it was not made.")
        if not decision["approved"]:
            raise Failure("not_approved", f"This call was rejected. {decision['comment'] or ''}")

    async def _call(self, allowed: _Allowed, arguments: dict[str, Json], part: str) -> list[Json]:
        call, notes = self.call, Notes()
        key = call.key_for([part, allowed.label, arguments])
        pace = Pace(may_start_over=True, mark=call.context.mark)
        parts = Parts(call.journal, call.context.record, part)
        tool_call = ToolCall(
            call.actor, notes, str(key), confirm=call.confirm, pace=pace, parts=parts
        )
        try:
            return await call_tool(allowed.label, arguments, tool_call, allowed.entry.connection)
        finally:
            for warning in notes.warnings:
                call.notes.warn(f'In tool "{allowed.label}": {warning}')
            if files := notes.detail.get("files"):
                call.notes.detail.setdefault("files", []).extend(files)


async def _expanded(actor: Actor, entry: AgentTool) -> list[_Allowed]:
    if entry.toolset:
        return [
            _Allowed(entry, each, each.description) for each in await tools_of(actor, entry.toolset)
        ]
    if entry.tool:
        return [_Allowed(entry, tool := await find_tool(actor, entry.tool), tool.description)]
    account, name = await actor.account(), str(entry.automation)
    async with actor.backend.db.connection() as sql:
        stored = await rights.authorized(sql, account, Action.RUN, Kind.AUTOMATION, name)
    automation = stored.read_as(Automation)
    example = automation.trigger.demo_data
    example = example[0] if isinstance(example, list) and example else example
    keys = f"Its input has the keys {', '.join(example)}." if isinstance(example, dict) else ""
    description = automation.description or f"Runs the automation {name}, and gives its result."
    return [_Allowed(entry, None, f"{description} {keys}".strip())]
