"""Making one request to a model.

It is never retried here, because the caller can wait without holding a worker.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, cast

import httpx
import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from stepwell.adapters.egress.http import Http
from stepwell.adapters.egress.messages import Reply, Request
from stepwell.adapters.models.messages import answer_from, messages_for
from stepwell.core import limits
from stepwell.core.agents.transcript import FINAL_TOOL, Answer, Question
from stepwell.core.definitions.agent import Agent
from stepwell.core.errors import Failure
from stepwell.core.phrases import megabytes

_ADDRESSES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_ACCOUNT_ERRORS = (
    exceptions.ModelAuthenticationError,
    exceptions.ModelNotFoundError,
    exceptions.ModelQuotaExceededError,
)
_TRANSIENT_STATUSES = (408, 409, 429)
"""The statuses below 500 after which both providers say to try again."""
_STREAM_BYTES = 16 * limits.MIB
"""A stream wraps every few words in an event, and so may be larger than a plain answer."""
_PIECE_BYTES = 8 * 1024


async def ask(
    http: Http, agent: Agent, key: str | None, question: Question, timeout: float
) -> Answer:
    """Put a question to the agent's model, and return its answer.

    Raises Failure, with the code `model_unavailable` if the same request may work later.
    """
    transport, began = _Transport(http, _credentials(agent, key), timeout), time.monotonic()
    try:
        async with httpx2.AsyncClient(transport=transport, trust_env=False) as client:
            model = _model(agent, client, timeout)
            response = await model_request(
                model,
                list(messages_for(question.instructions, question.entries)),
                model_settings=_settings(agent, question),
                model_request_parameters=_parameters(model, question),
                instrument=False,
            )
        return answer_from(response, transport.bytes_sent, time.monotonic() - began)
    except Exception as error:
        # A server that only imitates a provider can break its client in any way.
        raise _failure_of(transport.failure or error, agent) from None


def _credentials(agent: Agent, key: str | None) -> dict[str, str]:
    if key is None:
        return {}
    if agent.provider == "anthropic":
        return {"x-api-key": key.strip()}
    return {"authorization": f"Bearer {key.strip()}"}


def _model(agent: Agent, client: httpx2.AsyncClient, timeout: float) -> Model:
    protocol, _, name = agent.model.partition(":")
    options: dict[str, Any] = {
        "base_url": agent.base_url or _ADDRESSES[agent.provider],
        "api_key": "set by the transport",
        "http_client": client,
        "max_retries": 0,
        "timeout": timeout,
    }
    if protocol == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AnthropicProvider(anthropic_client=AsyncAnthropic(**options))
        return AnthropicModel(name, provider=anthropic)
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(openai_client=AsyncOpenAI(**options))
    # Other servers imitate Chat Completions, and OpenAI's reasoning models need Responses.
    if protocol == "openai" and agent.base_url:
        return OpenAIChatModel(name, provider=openai)
    return OpenAIResponsesModel(name, provider=openai)


def _settings(agent: Agent, question: Question) -> ModelSettings:
    given = {
        "max_tokens": question.max_tokens,
        "temperature": agent.temperature,
        "thinking": agent.reasoning,
    }
    return cast(ModelSettings, {key: value for key, value in given.items() if value is not None})


def _parameters(model: Model, question: Question) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=each.name, description=each.description, parameters_json_schema=each.schema
        )
        for each in question.tools
    ]
    if question.schema is None:
        return ModelRequestParameters(function_tools=tools)
    # Many servers cannot call a tool while they are held to a schema.
    if not tools and model.profile.get("supports_json_schema_output"):
        wanted = OutputObjectDefinition(question.schema, name=FINAL_TOOL)
        return ModelRequestParameters(output_mode="native", output_object=wanted)
    final = ToolDefinition(
        name=FINAL_TOOL,
        description="Give your final answer by calling this.",
        parameters_json_schema=question.schema,
        kind="output",
    )
    return ModelRequestParameters(function_tools=tools, output_mode="tool", output_tools=[final])


def _failure_of(error: Exception, agent: Agent) -> Failure:
    start = f"The model {agent.model}"
    match error:
        case Failure(code="timeout"):
            message = f"{start} did not answer within the agent's limit on seconds."
            return Failure("agent_limit", message)
        case Failure(code="connection_failed"):
            return Failure("model_unavailable", f"{start} cannot be reached: {error}.")
        case Failure():
            return Failure(error.code, f"{start} cannot be used: {error}.", is_permanent=True)
        case exceptions.ModelHTTPError(status_code=status):
            message = f"{start} answered {status}: {error.body}"
            is_transient = error.provider_retry_hint
            if is_transient is None:
                is_transient = status in _TRANSIENT_STATUSES or status >= 500
            if is_transient and not isinstance(error, exceptions.ModelQuotaExceededError):
                return Failure("model_unavailable", message, retry_after=error.retry_after or 0)
            if isinstance(error, exceptions.ModelAuthenticationError):
                message += (
                    f' Check the secret "{agent.key_secret}".'
                    if agent.key_secret
                    else ' Set "apiKeySecret".'
                )
            is_of_account = isinstance(error, _ACCOUNT_ERRORS)
            return Failure(
                "model_denied" if is_of_account else "model_refused", message, is_permanent=True
            )
        case exceptions.ModelConnectionError() | exceptions.ModelUnavailableError():
            return Failure("model_unavailable", f"{start} broke off its answer: {error}")
        case _:
            return Failure("model_failed", f"{start} failed: {type(error).__name__}: {error}")


_KEPT_HEADERS = ("accept", "content-type", "anthropic-version", "anthropic-beta")
"""The headers that are sent on.

The clients add others from the worker's environment, which no user's server may see.
"""


class _Transport(httpx2.AsyncBaseTransport):
    """Sends the requests of a provider's client through the egress guard."""

    def __init__(self, http: Http, credentials: dict[str, str], timeout: float) -> None:
        self._http = http
        self._credentials = credentials
        self._timeout = timeout
        self.failure: Failure | None = None
        """The request's failure, kept here since the clients wrap it in errors of their own."""
        self.bytes_sent = 0

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {name: value for name, value in request.headers.items() if name in _KEPT_HEADERS}
        headers |= {"user-agent": "Stepwell", **self._credentials}
        content = await request.aread()
        self.bytes_sent = len(content)
        onward = Request(request.method, httpx.URL(str(request.url)), headers, content)
        try:
            reply = await self._http.send(onward, timeout=self._timeout, follow_redirects=False)
            _check_size(reply)
        except Failure as failure:
            self.failure = failure
            raise httpx2.ConnectError("The request failed.") from None
        kept = [pair for pair in reply.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(reply.status, headers=kept, content=_in_pieces(reply.content))


def _check_size(reply: Reply) -> None:
    is_stream = reply.headers.get("content-type", "").startswith("text/event-stream")
    if reply.size > (limit := _STREAM_BYTES if is_stream else limits.LIGHT_BYTES):
        raise Failure("output_too_large", f"the answer is over the limit of {megabytes(limit)}")


async def _in_pieces(content: bytes) -> AsyncIterator[bytes]:
    """Let other work go on while the client decodes a stream's events."""
    for start in range(0, len(content), _PIECE_BYTES):
        yield content[start : start + _PIECE_BYTES]
        await asyncio.sleep(0)
