"""The step that calls a tool, whether it is built in, an integration's or a toolset's."""

from collections.abc import Collection, Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.base_definition import Name, Reference
from stepwell.core.errors import Failure, Problem
from stepwell.core.integrations.discovery import registry
from stepwell.core.integrations.tools import (
    connection_mismatch,
    explain_unknown,
    installed_names,
    installed_tool,
    toolset_of,
    toolset_reference,
    unless_replaced,
)
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.rate_limit import StepRateLimit
from stepwell.core.steps.base import EffectStep, Installation
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.tools.arguments import arguments_for, body_warnings
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, mentions_in


def _list_tools(schema: dict[str, Json]) -> None:
    icons = {name: each.integration.icon for name, each in registry().tools.items()}
    schema["examples"] = installed_names()
    schema["x-icons"] = {name: icon for name, icon in icons.items() if icon}


class ToolStep(EffectStep):
    """Calls a tool once."""

    marks_its_effect = True
    may_be_held_back = True
    entry = Entry(
        label="Tool",
        family=Family.TOOLS,
        about="Any tool by its name, a toolset's included",
        guide=(
            "`tool`, `with` (its arguments), `connection`, `rateLimit` (`{key, requests, per}`: at "
            "most so many requests in `per` seconds, over all runs). The tool `http` gives "
            "`{status, headers, body}`."
        ),
    )

    type: Literal["tool"]
    tool: str = Field(json_schema_extra=_list_tools)
    """The name of an installed tool, or `TOOLSET.TOOL`."""
    connection: Name | None = None
    arguments: dict[str, Json] = Field({}, alias="with")
    rate_limit: StepRateLimit | None = None

    def mentions(self) -> Iterator[Mention]:
        yield from mentions_in(self.arguments, "with")
        if self.rate_limit:
            yield from mentions_in(self.rate_limit.key, "rateLimit", "key")

    @property
    def is_brief(self) -> bool:
        is_open_ended = self.timeout or not {"timeout", "paging"}.isdisjoint(self.arguments)
        return self.tool == "http" and not is_open_ended

    @property
    def gives_several(self) -> bool:
        return self.tool == "http" and "paging" in self.arguments

    def references(self) -> Iterator[Reference]:
        if toolset := toolset_reference(self.tool):
            yield toolset
        if self.connection:
            yield Reference(("connection",), Kind.CONNECTION, self.connection, Action.RUN)

    def problems(self) -> Iterator[Problem]:
        """Check the call of an installed tool.

        A toolset's is checked on saving, when the toolset is at hand.
        """
        toolset = toolset_reference(self.tool)
        if not toolset or toolset.is_optional:
            yield from (unless_replaced(self.tool, each) for each in self._installed_problems())

    def _installed_problems(self) -> Iterator[Problem]:
        try:
            tool = installed_tool(self.tool)
        except Failure as failure:
            yield Problem(("tool",), str(failure))
            return
        if tool:
            problems = tool.problems(self.arguments, has_variables=True)
            problems += body_warnings(tool, self.arguments)
            yield from (each.under("with") for each in problems)
            if not self.connection and (cause := connection_mismatch(tool, None)):
                yield Problem(("tool",), cause)
        else:
            yield Problem(("tool",), explain_unknown(self.tool))

    async def problems_in(self, installation: Installation) -> list[Problem]:
        return await installation.tool_problems(self.tool, self.connection, self.arguments)

    def beside(self, defined: Collection[Resource]) -> "ToolStep":
        toolsets = {each.name for each in defined if each.kind is Kind.TOOLSET}
        is_replaced = toolset_of(self.tool) in toolsets
        return _OfToolset.model_construct(**dict(self)) if is_replaced else self

    def request(self, variables: Variables) -> Json:
        if not (tool := installed_tool(self.tool)):
            return variables.resolve(self.arguments)
        tool.check(arguments := arguments_for(tool, self.arguments, variables), Masker())
        return arguments


class _OfToolset(ToolStep):
    """Calls a toolset that replaces an installed tool, whose schema therefore does not apply."""

    def request(self, variables: Variables) -> Json:
        return variables.resolve(self.arguments)
