from collections.abc import Iterator
from typing import Literal

from pydantic import Field, ValidationError

from stepwell.core.errors import Failure, Location, Problem
from stepwell.core.jsonvalue import Json, bounded
from stepwell.core.model import problems_in
from stepwell.core.phrases import suggest
from stepwell.core.steps.base import EffectStep
from stepwell.core.tools import TOOL_INPUTS
from stepwell.core.tools.base import ToolInput
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in
from stepwell.core.variables.urls import resolve_url


class ToolStep(EffectStep):
    """Calls a tool once."""

    type: Literal["tool"]
    tool: str = Field(examples=list(TOOL_INPUTS))
    arguments: dict[str, Json] = Field({}, alias="with")

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(self.arguments, "with")

    def problems(self) -> Iterator[Problem]:
        if self.tool not in TOOL_INPUTS:
            yield Problem(
                ("tool",), f'unknown tool "{self.tool}".{suggest(self.tool, TOOL_INPUTS)}'
            )
            return
        try:
            TOOL_INPUTS[self.tool].model_validate(self.arguments)
        except ValidationError as error:
            for problem in problems_in(error):
                if not self._awaits_value(problem.location):
                    yield problem.under("with")

    def _awaits_value(self, location: Location) -> bool:
        """Whether a known argument is a variable, whose type shows only in a run."""
        keys = {field.alias for field in TOOL_INPUTS[self.tool].model_fields.values()}
        return location[0] in keys and holds_variable(self.arguments.get(str(location[0])))

    def resolve(self, variables: Variables) -> ToolInput:
        model = TOOL_INPUTS[self.tool]
        urls = {
            key: resolve_url(self.arguments[key], variables)
            for key in model.url_keys
            if key in self.arguments
        }
        others: Json = variables.resolve({k: v for k, v in self.arguments.items() if k not in urls})
        try:
            return model.model_validate(*bounded([others | urls]))
        except ValidationError as error:
            # Only the keys are named: a value that was cut short could not be masked.
            keys = ", ".join(f'"{problem.location[0]}"' for problem in problems_in(error))
            message = f"With its variables filled in, the {self.tool} tool cannot take {keys}."
            raise Failure("invalid_arguments", message) from None
