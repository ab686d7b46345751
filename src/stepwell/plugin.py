"""All that an integration or a plug-in may import from Stepwell. docs/plugins.md describes it.

It needs only the core, so that checking a definition loads none of a worker's libraries.
"""

from collections.abc import Sequence

from stepwell.core.backoff import backoff
from stepwell.core.errors import Failure, Problem
from stepwell.core.integrations.call import Attachment, ToolCall
from stepwell.core.integrations.fields import Certificate, Host, SecretName
from stepwell.core.integrations.manifest import ConnectionSettings, Integration, OAuthPreset
from stepwell.core.jsonvalue import Json, as_items
from stepwell.core.phrases import one_line
from stepwell.core.tools.base import File, Files, Html, JpegUrl, ToolInput, Url
from stepwell.core.tools.http import HttpInput
from stepwell.core.tools.marks import Markup
from stepwell.core.triggers.pipeline import read_path

__all__ = [
    "Attachment",
    "Certificate",
    "ConnectionSettings",
    "Failure",
    "File",
    "Files",
    "Host",
    "Html",
    "Integration",
    "JpegUrl",
    "Json",
    "Markup",
    "OAuthPreset",
    "Problem",
    "SecretName",
    "ToolCall",
    "ToolInput",
    "Url",
    "as_items",
    "backoff",
    "call_api",
    "one_line",
    "read",
    "request",
]


async def request(
    call: ToolCall, *, content: bytes | None = None, with_key: bool = True, **arguments: Json
) -> Json:
    """Make one request with the step's connection, as the `http` tool takes and answers it.

    `content` is a body of bytes. Without `with_key`, the call's Idempotency-Key is not sent.
    """
    return await call.send(HttpInput.model_validate(arguments), content, with_key=with_key)


async def call_api(
    call: ToolCall, service: str, *, error_at: str = "body.error.message", **arguments: Json
) -> dict[str, Json]:
    """Make a `request`, and return the object in the body of its answer.

    If the service refuses, the failure names it and quotes the explanation at `error_at`.
    """
    try:
        answer = await request(call, **arguments)
    except Failure as failure:
        if failure.output and (said := read_path(error_at, **failure.output[0])):
            failure.args = (f"{service} answered {failure.output[0]['status']}: {said}",)
        raise
    return answer["body"] if isinstance(answer["body"], dict) else {}


async def read(
    call: ToolCall, files: list[Json], limit: int, service: str = "this tool"
) -> Sequence[Attachment]:
    """Read files that may come to `limit` bytes in all. A refusal says that `service` sets it."""
    return await call.read_files(files, limit, service)
