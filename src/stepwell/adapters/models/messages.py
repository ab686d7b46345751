"""Translating a transcript into pydantic-ai's messages, and its response into an answer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from pydantic import TypeAdapter
from pydantic_ai import messages as ai

from stepwell.core.agents.transcript import Answer, Entry, Prompt, Tokens, ToolResult, ToolUse
from stepwell.core.jsonvalue import Json, decode

_RESPONSE = TypeAdapter(ai.ModelResponse)
_ENDINGS = {"length": "cut", "content_filter": "refused"}
_CHARACTERS_PER_TOKEN = 4
_MOST_TOKENS_PER_BYTE, _MOST_TOKENS_ADDED, _MOST_TOKENS_OUT = 10, 100_000, 1_000_000


def messages_for(instructions: str, entries: Sequence[Entry]) -> Iterator[ai.ModelMessage]:
    for _, group in groupby(entries, lambda entry: isinstance(entry, Answer)):
        parts: list[ai.ModelRequestPart] = []
        for entry in group:
            if isinstance(entry, Answer):
                yield _RESPONSE.validate_json(entry.original)
            else:
                parts.append(_part_for(entry))
        if parts:
            yield ai.ModelRequest(parts, instructions=_valid_unicode(instructions) or None)


def _part_for(entry: Prompt | ToolResult) -> ai.ModelRequestPart:
    if isinstance(entry, ToolResult):
        return ai.ToolReturnPart(
            entry.use.name,
            _valid_unicode(entry.content),
            entry.use.id,
            outcome="failed" if entry.is_error else "success",
        )
    content: list[ai.UserContent] = [_valid_unicode(entry.text)]
    for each in entry.documents:
        content.append(_valid_unicode(each.label))
        if isinstance(each.content, bytes):
            content.append(ai.BinaryContent(each.content, media_type=each.mime))
        elif each.content:
            content.append(each.content)
    return ai.UserPromptPart(content if entry.documents else _valid_unicode(entry.text))


def _valid_unicode(text: str) -> str:
    """Replace each half of a surrogate pair that stands alone, since it cannot be sent."""
    return text.encode(errors="replace").decode()


def answer_from(response: ai.ModelResponse, bytes_sent: int, seconds: float) -> Answer:
    response = replace(response, parts=list(map(_sendable, response.parts)))
    original, usage = _RESPONSE.dump_json(response).decode(), response.usage
    text = response.text or ""
    uses = [
        ToolUse(id=part.tool_call_id, name=part.tool_name, arguments=_arguments_of(part))
        for part in response.tool_calls
    ]
    # The server may be another user's, and its word is what gets billed.
    most_in = _MOST_TOKENS_PER_BYTE * bytes_sent + _MOST_TOKENS_ADDED
    tokens = Tokens(
        input=_within(usage.input_tokens, most_in),
        output=_within(usage.output_tokens, _MOST_TOKENS_OUT),
        cache_read=_within(usage.cache_read_tokens, most_in),
        cache_write=_within(usage.cache_write_tokens, most_in),
    )
    if not (tokens.input or tokens.output):
        said = len(text) + sum(len(part.args_as_json_str()) for part in response.tool_calls)
        tokens = Tokens(
            input=bytes_sent // _CHARACTERS_PER_TOKEN,
            output=said // _CHARACTERS_PER_TOKEN,
            is_estimate=True,
        )
    return Answer.of(
        {"text": text, "reasoning": response.thinking or "", "uses": uses, "tokens": tokens},
        ending=_ENDINGS.get(response.finish_reason or "", "whole"),
        seconds=seconds,
        original=original,
    )


def _arguments_of(part: ai.ToolCallPart) -> Json:
    if isinstance(part.args, str) and part.args:
        with suppress(ValueError):
            return decode(part.args)
    return part.args or {}


def _within(number: int, most: int) -> int:
    return max(0, min(number, most))


def _sendable(part: ai.ModelResponsePart) -> ai.ModelResponsePart:
    if isinstance(part, ai.TextPart | ai.ThinkingPart):
        return replace(part, content=_valid_unicode(part.content))
    if isinstance(part, ai.ToolCallPart) and isinstance(part.args, str):
        return replace(part, args=_valid_unicode(part.args))
    return part
