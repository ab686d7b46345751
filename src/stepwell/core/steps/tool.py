from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import Name, Reference
from stepwell.core.errors import Failure, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.steps.base import EffectStep
from stepwell.core.tools.arguments import arguments_for
from stepwell.core.tools.installed import BUILT_IN, explain_unknown, installed_tool, toolset_of
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, mentions_in


class ToolStep(EffectStep):
    """Calls a tool once."""

    type: Literal["tool"]
    tool: str = Field(examples=list(BUILT_IN))
    """One that is built in, one from a plug-in, or `TOOLSET.TOOL`."""
    connection: Name | None = None
    arguments: dict[str, Json] = Field({}, alias="with")

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(self.arguments, "with")

    @property
    def is_brief(self) -> bool:
        is_open_ended = self.timeout or not {"timeout", "paging"}.isdisjoint(self.arguments)
        return self.tool == "http" and not is_open_ended

    def references(self) -> Iterator[Reference]:
        if toolset := toolset_of(self.tool):
            yield Reference(("tool",), Kind.TOOLSET, toolset, Action.RUN)
        if self.connection:
            yield Reference(("connection",), Kind.CONNECTION, self.connection, Action.RUN)

    def problems(self) -> Iterator[Problem]:
        """A toolset's tool is checked on saving, when the toolset is at hand."""
        try:
            tool = installed_tool(self.tool)
        except Failure as failure:
            yield Problem(("tool",), str(failure))
            return
        if tool:
            problems = tool.problems(self.arguments, has_variables=True)
            yield from (each.under("with") for each in problems)
            if not self.connection and (cause := tool.mismatch(None)):
                yield Problem(("tool",), cause)
        elif not toolset_of(self.tool):
            yield Problem(("tool",), explain_unknown(self.tool))

    def request(self, variables: Variables) -> Json:
        if not (tool := installed_tool(self.tool)):
            return variables.resolve(self.arguments)
        tool.check(arguments := arguments_for(tool, self.arguments, variables), Masker())
        return arguments
