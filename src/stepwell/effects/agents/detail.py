"""Presenting a turn's transcript, tokens and cost in its step's `detail`."""

from collections.abc import Sequence

from stepwell.core.agents.prices import in_dollars
from stepwell.core.agents.transcript import Answer, Entry, Prompt, ToolResult
from stepwell.core.definitions.agent import Agent
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker

_LONGEST_TEXT = 20_000


def detail_of(agent: Agent, entries: Sequence[Entry], masker: Masker) -> dict[str, Json]:
    answers = [entry for entry in entries if isinstance(entry, Answer)]
    credits = sum(each.credits for each in answers)
    return {
        "agent": agent.name,
        "model": agent.model,
        "transcript": [_shown(entry, masker) for entry in entries],
        "toolCalls": [
            {"tool": each.use.name, "arguments": each.use.arguments, "isError": each.is_error}
            for each in entries
            if isinstance(each, ToolResult)
        ],
        "tokens": {
            "input": sum(each.tokens.input for each in answers),
            "output": sum(each.tokens.output for each in answers),
            "isEstimate": any(each.tokens.is_estimate for each in answers),
        },
        "credits": credits,
        "cost": in_dollars(credits),
    }


def _shown(entry: Entry, masker: Masker) -> dict[str, Json]:
    def cut(text: str) -> str:
        return masker.start_of(text, _LONGEST_TEXT) + "…" * (len(text) > _LONGEST_TEXT)

    match entry:
        case Prompt():
            return {"role": "user", "text": cut(entry.text)}
        case ToolResult():
            told = {"tool": entry.use.name, "text": cut(entry.content), "isError": entry.is_error}
            return {"role": "tool", **told}
        case Answer():
            return {
                "role": "assistant",
                "text": cut(entry.text),
                "reasoning": cut(entry.reasoning),
                "toolCalls": [
                    {"tool": each.name, "arguments": each.arguments} for each in entry.uses
                ],
                "credits": entry.credits,
            }
