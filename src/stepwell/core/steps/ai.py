"""The steps that ask an agent, and so are billed."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.access import Action, Kind
from stepwell.core.agents.output_schema import output_schema_problems
from stepwell.core.base_definition import Name, Reference
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json, as_items, to_text
from stepwell.core.model import Model
from stepwell.core.notes import Notes
from stepwell.core.steps.base import Branching, EffectStep, Result, Word
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.steps.switch import DEFAULT, branch_name_problems
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in


class AiStep(EffectStep):
    has_checkpoints = True
    marks_its_effect = True

    agent: Name
    prompt: str | None = None
    """What the agent is asked. Unless it holds a variable, the step's input is put after it."""
    files: Json = None
    """References to files that the model is shown."""

    def mentions(self) -> Iterator[Mention]:
        yield from mentions_in(self.prompt, "prompt")
        yield from mentions_in(self.files, "files")

    def references(self) -> Iterator[Reference]:
        yield Reference(("agent",), Kind.AGENT, self.agent, Action.RUN)

    def request(self, variables: Variables) -> Json:
        given = variables.resolve(self.files)
        files = [] if isinstance(given, Unresolved) else as_items(given)
        return {
            "prompt": self.prompt and variables.interpolate(self.prompt),
            "files": [file for each in files for file in as_items(each)],
        }

    def question(self, prompt: str | None, items: list[Json]) -> str:
        """Return what the model is asked. A step with no prompt takes the one in its input."""
        match items:
            case [{"prompt": str(asked), **others}] if self.prompt is None:
                prompt, items = asked, [others] if others else []
        if holds_variable(self.prompt):
            items = []
        data = to_text(items[0] if len(items) == 1 else items) if items else None
        return "\n\n".join(filter(None, [prompt, data])) or "There is no input."


class AgentStep(AiStep):
    """One turn of an agent, with its tools. It gives `{text}`, or the structured result."""

    entry = Entry(
        label="Agent",
        family=Family.AI,
        about="Have an agent work on a prompt, with its tools",
        guide=(
            "`agent`, `prompt`, `files`, `outputSchema` (JSON Schema). Gives `{text}`, or that "
            "structure."
        ),
    )

    type: Literal["agent"]
    output_schema: dict[str, Json] | None = None
    """A JSON Schema for the answer. An answer that does not meet it is asked for again."""

    def problems(self) -> Iterator[Problem]:
        for problem in output_schema_problems(self.output_schema) if self.output_schema else ():
            yield problem.under("outputSchema")


class Route(Model):
    name: Word
    description: str = ""


class RouterStep(AiStep):
    """Passes its input down the route that an agent picks."""

    entry = Entry(
        label="Router",
        family=Family.AI,
        about="Have an agent choose a route",
        guide=(
            "`agent`, `prompt`, `files`, `routes`, each `{name, description}`. Passes its input "
            "down the route that the agent picks."
        ),
        blank={"routes": [{"name": "first"}, {"name": "second"}]},
    )
    branching = Branching((DEFAULT,), listed_in="routes")

    type: Literal["router"]
    routes: list[Route] = Field(min_length=1, max_length=100)

    @property
    def names(self) -> list[str]:
        return [str(route.name) for route in self.routes]

    def problems(self) -> Iterator[Problem]:
        return branch_name_problems(self, "routes", self.names)

    def take_stand_in(self, items: list[Json] | None, branch: str | None, notes: Notes) -> Result:
        """Pass the step's input on if the stand-in only picks a route."""
        return Result(items, branch)

    @property
    def schema_of_answer(self) -> dict[str, Json]:
        return {
            "type": "object",
            "properties": {"route": {"type": "string", "enum": self.names}},
            "required": ["route"],
        }

    @property
    def instructions(self) -> str:
        lines = (f"- {each.name}: {each.description}".removesuffix(": ") for each in self.routes)
        return "\n".join(["Pick the one route that fits best:", *lines])
