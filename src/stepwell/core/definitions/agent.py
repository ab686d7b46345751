"""The definition of an agent: its model, instructions, tools and limits."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from stepwell.core import limits
from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import BaseDefinition, Name, Reference
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.connection import BaseUrl
from stepwell.core.errors import Failure, Problem
from stepwell.core.integrations.tools import (
    connection_mismatch,
    explain_unknown,
    installed_tool,
    toolset_reference,
    unless_replaced,
)
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.variables.syntax import mentions_in

_PROVIDERS = ("anthropic", "openai", "openai-responses")


def _check_model(model: str) -> str:
    provider, _, name = model.partition(":")
    if provider not in _PROVIDERS or not name.strip() or not name.isprintable():
        raise ValueError(
            'a model is "anthropic:NAME" or "openai:NAME". For any other server that speaks '
            'OpenAI\'s protocol, write "openai:NAME" and give its "baseUrl".'
        )
    return model


class AgentTool(Model):
    """A tool, or an automation, that the model may call."""

    tool: str | None = None
    """The name of a tool, as in a tool step. `TOOLSET.*` is every tool of a toolset."""
    automation: Name | None = None
    connection: Name | None = None
    fixed: dict[str, Json] = Field({}, alias="with")
    """Arguments that the model neither sees nor chooses."""
    name: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,60}$")
    description: str | None = None
    """The model is told this `name` and `description` in place of the tool's own."""
    approvers: list[Name] = Field([], max_length=100)
    """The users, one of whom must approve each call."""
    approval_timeout: float | None = Field(None, gt=0, le=limits.WAIT_SECONDS)

    @property
    def toolset(self) -> str | None:
        """The toolset that this entry stands for as a whole, if it does."""
        return self.tool[:-2] if self.tool and self.tool.endswith(".*") else None

    def problems(self) -> Iterator[Problem]:
        if bool(self.tool) == bool(self.automation):
            yield Problem((), 'give exactly one of "tool" or "automation".')
        elif self.tool and self._may_be_installed and (mistake := self._mistake_in_tool(self.tool)):
            yield unless_replaced(self._one_tool, Problem(("tool",), mistake))
        if self.toolset and (self.name or self.description):
            yield Problem((), 'only a single tool takes a "name" or a "description".')
        for mention in mentions_in(self.fixed, "with"):
            message = "an agent's arguments hold no variables. For a secret, use a connection."
            yield Problem(mention.location, message)

    @property
    def _one_tool(self) -> str:
        return f"{self.toolset}.any" if self.toolset else self.tool or ""

    @property
    def _may_be_installed(self) -> bool:
        toolset = toolset_reference(self._one_tool)
        return not toolset or toolset.is_optional

    def _mistake_in_tool(self, name: str) -> str | None:
        try:
            tool = installed_tool(name)
        except Failure as failure:
            return str(failure)
        if tool is None:
            return explain_unknown(name)
        return None if self.connection else connection_mismatch(tool, None)

    def references(self) -> Iterator[Reference]:
        if toolset := toolset_reference(self._one_tool):
            yield toolset
        for key, kind, name in (
            ("automation", Kind.AUTOMATION, self.automation),
            ("connection", Kind.CONNECTION, self.connection),
        ):
            if name:
                yield Reference((key,), kind, name, Action.RUN)


ToolEntry = Annotated[
    AgentTool,
    BeforeValidator(
        lambda given: {"tool": given} if isinstance(given, str) else given,
        json_schema_input_type=str | AgentTool,
    ),
]


class AgentLimits(Model):
    """The limits on one step, or on one run of the agent by itself."""

    turns: int = Field(20, ge=1, le=200)
    """The most requests to the model."""
    tokens: int = Field(500_000, ge=1, le=100_000_000)
    """The most tokens, input and output together, over all requests."""
    seconds: float = Field(600, gt=0, le=86400)
    """The most seconds spent in the model and in tools. Waiting does not count."""


class Agent(BaseDefinition):
    """A model with instructions and tools.

    It uses its owner's API key, and calls tools with the rights of whoever uses it.
    """

    resource_kind = Kind.AGENT

    kind: Literal["Agent"]
    model: Annotated[str, Field(max_length=200), AfterValidator(_check_model)]
    """The model, as `anthropic:NAME` or `openai:NAME`."""
    base_url: BaseUrl | None = None
    """Another server that speaks the provider's protocol, such as http://gpu.internal:8000/v1."""
    api_key_secret: Name | None = None
    """The secret with the API key.

    Left out, it is `anthropic-api-key` or `openai-api-key`, or none if there is a `baseUrl`.
    """
    instructions: str = ""
    tools: list[ToolEntry] = Field([], max_length=limits.AGENT_TOOLS)
    shared: bool = False
    """Whether every account may use the agent."""
    reasoning: Literal["low", "medium", "high"] | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    max_output_tokens: int | None = Field(None, ge=1, le=1_000_000)
    """The most tokens in each answer."""
    limits: AgentLimits = AgentLimits()

    @property
    def shared_actions(self) -> frozenset[Action]:
        return frozenset([Action.READ, Action.RUN] if self.shared else [])

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0].partition("-")[0]

    @property
    def key_secret(self) -> str | None:
        """The name of the secret that holds the API key.

        A provider's usual key never goes to another server unasked.
        """
        return self.api_key_secret or (None if self.base_url else f"{self.provider}-api-key")

    def problems(self) -> Iterator[Problem]:
        for index, tool in enumerate(self.tools):
            yield from (problem.under("tools", index) for problem in tool.problems())

    def references(self) -> Iterator[Reference]:
        for index, tool in enumerate(self.tools):
            yield from (reference.under("tools", index) for reference in tool.references())

    @cached_property
    def as_automation(self) -> Automation:
        """The automation that a run of the agent by itself carries out."""
        step = {"id": "agent", "type": "agent", "agent": self.name}
        return Automation.model_validate({"kind": "Automation", "name": self.name, "steps": [step]})
