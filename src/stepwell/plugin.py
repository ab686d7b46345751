"""What a Python package needs in order to add a tool. docs/tools.md describes it."""

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import File, Files, Html, ToolInput, Url
from stepwell.core.tools.http import HttpInput
from stepwell.effects.files import Attachment, attachments
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http

__all__ = ["Failure", "File", "Files", "Html", "ToolCall", "ToolInput", "Url", "read", "request"]


async def request(call: ToolCall, **arguments: Json) -> Json:
    """One request as the `http` tool takes and answers it, made with the step's connection."""
    return (await call_http(HttpInput.model_validate(arguments), call))[0]


async def read(call: ToolCall, files: list[Json], limit: int) -> list[Attachment]:
    """The `name`, `mime` and `content` of files that may come to `limit` bytes in all."""
    return await attachments(call.actor, call.notes, files, limit, "this tool")
