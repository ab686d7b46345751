"""The base class of the MCP server's tools, and what they share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

from pydantic import Field

from stepwell.core.access import Principal
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.db.paging import Window
from stepwell.resources.backend import Backend
from stepwell.resources.executions.starting import Start

_PAGE = 25

Cursor = Annotated[
    str | None, Field(pattern="^[0-9]{1,18}$", description="The `nextCursor` of the page before.")
]


def window(cursor: str | None, limit: int = _PAGE) -> Window:
    return Window(int(cursor) if cursor else None, limit)


@dataclass(frozen=True)
class ToolContext:
    """The caller of a tool, and what the tool works with."""

    backend: Backend
    origin: Start

    @property
    def caller(self) -> Principal:
        assert self.origin.caller
        return self.origin.caller

    def start(self, input_: Json, idempotency_key: str | None) -> Start:
        return replace(self.origin, input=input_, idempotency_key=idempotency_key or None)


class McpTool(Model):
    """A tool of the MCP server. A model is shown each subclass's docstring and fields."""

    tool_name: ClassVar[str]
    is_read_only: ClassVar[bool] = True

    @abstractmethod
    async def answer(self, context: ToolContext) -> Json:
        """Do the tool's work, or raise Refusal.

        Text that this returns is sent as it is. Views and JSON are cut to fit.
        """

    def part_of(self, answer: Json) -> Json:
        """Return the part of the answer that the call asks for, which by default is all of it."""
        return answer
