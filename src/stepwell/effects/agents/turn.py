"""Going back and forth between a model and its tools until there is an answer."""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from stepwell.core import limits
from stepwell.core.agents.transcript import (
    FINAL_TOOL,
    Answer,
    Entry,
    Prompt,
    Question,
    ToolResult,
    ToolUse,
)
from stepwell.core.definitions.agent import Agent
from stepwell.core.errors import Failure
from stepwell.core.interpreter.progress import Counts, reporting_progress
from stepwell.core.jsonvalue import Json, decode, to_text
from stepwell.core.timeouts import WorkTimeout
from stepwell.effects.agents.checkpoints import Checkpoints
from stepwell.effects.agents.detail import detail_of
from stepwell.effects.agents.model import ask_model
from stepwell.effects.agents.toolbox import Toolbox
from stepwell.effects.steps.call import StepCall
from stepwell.resources.credits import store as credits

INVALID_ANSWER = "invalid_answer"
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_SMALLEST_USUAL_CAP = 4096
"""A request names no cap on its answer while more than this is left, since models differ."""


class Rejected(Exception):
    """An answer is not acceptable. The message tells the model why."""


@dataclass(frozen=True)
class AnswerFormat:
    """The schema of a structured answer, and the check that the answer must pass."""

    schema: dict[str, Json]
    accept: Callable[[Json], Awaitable[Json]]
    """A check that returns the result or raises Rejected. It gets a non-JSON answer as text."""
    tries: int = 3


@dataclass
class Turn:
    """One exchange with an agent, from a prompt to the final answer.

    After a crash or a wait it starts over, and takes what was already done from its checkpoints.
    """

    call: StepCall
    agent: Agent
    instructions: str
    answer_format: AnswerFormat | None = None
    entries: list[Entry] = field(default_factory=list)
    rejections: int = 0

    async def take(self, prompt: Prompt) -> Json:
        """Return the text or the result. Raises Failure or Waiting."""
        with reporting_progress(self.call.context.record.address, self._progress):
            return await self._converse(prompt)

    def _progress(self) -> Counts:
        return {
            "answers": len(self._answers),
            "toolCalls": sum(isinstance(entry, ToolResult) for entry in self.entries),
            "tokens": self.agent.limits.tokens - self._tokens_left,
        }

    async def _converse(self, prompt: Prompt) -> Json:
        self.entries.append(prompt.masked(self.call.actor.masker))
        done, toolbox = await Checkpoints.of(self.call), await Toolbox.open(self.call, self.agent)
        try:
            while True:
                number = len(self._answers)
                answer = done.find(f"request-{number}", Answer) or await self._ask(done, toolbox)
                self.entries.append(answer)
                if self._is_final(answer):
                    try:
                        return await self._result_of(answer)
                    except Rejected as rejected:
                        self._ask_again(answer, rejected)
                else:
                    self._check_limits()
                    for index, use in enumerate(answer.uses):
                        await self._use(done, toolbox, use, f"call-{number}-{index}")
        finally:
            self.call.notes.detail.update(
                detail_of(self.agent, self.entries, self.call.actor.masker)
            )

    @property
    def _answers(self) -> list[Answer]:
        return [entry for entry in self.entries if isinstance(entry, Answer)]

    @property
    def _tokens_left(self) -> int:
        used = sum(each.tokens.input + each.tokens.output for each in self._answers)
        return self.agent.limits.tokens - used

    @property
    def _seconds_left(self) -> float:
        used = sum(each.seconds for each in self.entries if not isinstance(each, Prompt))
        return self.agent.limits.seconds - used

    def _check_limits(self) -> None:
        turns_left = self.agent.limits.turns - len(self._answers)
        for key, left in (
            ("turns", turns_left),
            ("tokens", self._tokens_left),
            ("seconds", self._seconds_left),
        ):
            if left <= 0:
                raise self._over_limit(key)

    def _over_limit(self, key: str) -> Failure:
        limit = getattr(self.agent.limits, key)
        message = (
            f'The agent "{self.agent.name}" reached its limit of {limit:,g} {key} with no answer.'
        )
        return Failure("agent_limit", message, is_permanent=True)

    async def _ask(self, done: Checkpoints, toolbox: Toolbox) -> Answer:
        self._check_limits()
        self.call.actor.services.drain.hand_over_if_begun()
        call, number, cap = self.call, len(self._answers), self.agent.max_output_tokens
        if self._tokens_left < (cap or _SMALLEST_USUAL_CAP):
            cap = self._tokens_left
        schema = self.answer_format.schema if self.answer_format else None
        question = Question(self.instructions, self.entries, toolbox.offers, schema, cap)
        answer = await ask_model(call, self.agent, question, self._seconds_left)
        address = call.context.record.address
        await done.keep(
            f"request-{number}",
            answer,
            lambda change: credits.bill(change.sql, call.run, address, number, self.agent, answer),
        )
        return answer

    def _is_final(self, answer: Answer) -> bool:
        if answer.ending != "whole":
            cause = (
                'was cut off. Raise the agent\'s "maxOutputTokens" or "limits.tokens"'
                if answer.ending == "cut"
                else "was refused by the provider's content filter"
            )
            raise Failure("incomplete_answer", f"The answer {cause}.", is_permanent=True)
        return all(self.answer_format and use.name == FINAL_TOOL for use in answer.uses)

    async def _result_of(self, answer: Answer) -> Json:
        if not self.answer_format:
            return answer.text
        return await self.answer_format.accept(
            answer.uses[0].arguments if answer.uses else _json_in(answer.text)
        )

    def _ask_again(self, answer: Answer, rejected: Rejected) -> None:
        assert self.answer_format
        self.rejections += 1
        if (
            self.rejections >= self.answer_format.tries
            or len(self._answers) >= self.agent.limits.turns
        ):
            message = f"The agent gave no valid answer in {self.rejections} tries. {rejected}"
            raise Failure(INVALID_ANSWER, message, is_permanent=True) from None
        again = f"That answer is not valid. {rejected} Answer again."
        told: list[Entry] = [
            ToolResult(use=use, content=again, is_error=True) for use in answer.uses
        ]
        self.entries += told or [Prompt(again)]

    async def _use(self, done: Checkpoints, toolbox: Toolbox, use: ToolUse, name: str) -> None:
        if not (returned := done.find(name, ToolResult)):
            returned = await self._call_tool(toolbox, use, name)
            await done.keep(name, returned)
        self.entries.append(returned)

    async def _call_tool(self, toolbox: Toolbox, use: ToolUse, name: str) -> ToolResult:
        began, is_error = time.monotonic(), False
        clock = WorkTimeout(self._seconds_left)
        try:
            if self.answer_format and use.name == FINAL_TOOL:
                raise Failure(INVALID_ANSWER, "Call this by itself, once the others have answered.")
            async with clock.running():
                text = to_text(await toolbox.use(use, name))
        except TimeoutError:
            raise self._over_limit("seconds") from None
        except Failure as failure:
            text = " ".join([str(failure), *map(to_text, failure.output)])
            is_error = True
        content = self.call.actor.masker.start_of(text, limits.TOOL_RESULT_CHARACTERS)
        if len(text) > limits.TOOL_RESULT_CHARACTERS:
            content += f" [Cut here. The whole has {len(text):,} characters.]"
        seconds = time.monotonic() - began - clock.seconds_stopped
        return ToolResult(use=use, content=content, is_error=is_error, seconds=seconds)


def _json_in(text: str) -> Json:
    fenced = _FENCED.fullmatch(text := text.strip())
    with suppress(ValueError):
        return decode(fenced[1] if fenced else text)
    return text
