"""What is said in one turn of an agent. Answers and results are stored with runs, as these keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.view import View

FINAL_TOOL = "final_result"
"""A model that has other tools gives a structured answer by calling this one."""


@dataclass(frozen=True)
class Document:
    label: str
    mime: str
    content: bytes | str


@dataclass(frozen=True)
class Prompt:
    text: str
    documents: list[Document] = field(default_factory=list)

    def masked(self, masker: Masker) -> "Prompt":
        """Return the prompt masked: a model's server is told no secret, even an echoed one."""
        documents = [
            replace(each, content=masker.text(each.content))
            if isinstance(each.content, str)
            else each
            for each in self.documents
        ]
        return Prompt(masker.text(self.text), documents)


class ToolUse(View):
    id: str
    name: str
    arguments: Json
    """The arguments as an object, or as text if what the model wrote is not a JSON object."""


class Tokens(View):
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    """`cache_read` and `cache_write` are both part of `input`."""
    is_estimate: bool = False
    """Whether the server reported no counts, so that a quarter of the characters was taken."""


class Answer(View):
    text: Json
    reasoning: Json
    uses: list[ToolUse]
    ending: Literal["whole", "cut", "refused"]
    tokens: Tokens
    seconds: float
    credits: int = 0
    original: Json
    """The answer as pydantic-ai has it, with the signatures that a provider wants back."""


class ToolResult(View):
    """What a tool returned to the model for one call."""

    use: ToolUse
    content: Json
    is_error: bool = False
    seconds: float = 0


Entry = Prompt | Answer | ToolResult


@dataclass(frozen=True)
class ToolOffer:
    name: str
    description: str
    schema: dict[str, Json]


@dataclass(frozen=True)
class Question:
    """Everything that is sent to a model in one request."""

    instructions: str
    entries: Sequence[Entry]
    tools: Sequence[ToolOffer]
    schema: dict[str, Json] | None
    max_tokens: int | None
