"""The effects of the `agent` and `router` steps."""

import asyncio

from stepwell.core import limits
from stepwell.core.agents.output_schema import as_object, mistakes_in, plain
from stepwell.core.agents.transcript import Document, Prompt
from stepwell.core.errors import Failure
from stepwell.core.files import is_textual
from stepwell.core.jsonvalue import Json, as_items, to_text
from stepwell.core.phrases import either
from stepwell.core.steps.ai import AgentStep, AiStep, RouterStep
from stepwell.core.steps.base import Result
from stepwell.core.steps.switch import DEFAULT
from stepwell.effects.agents.model import pinned_agent
from stepwell.effects.agents.turn import INVALID_ANSWER, AnswerFormat, Rejected, Turn
from stepwell.effects.files import Attachment, attachments
from stepwell.effects.steps.call import StepCall

_BINARY_TYPES_FOR_MODELS = ("application/pdf", "image/gif", "image/jpeg", "image/png", "image/webp")


async def perform_agent(step: AgentStep, call: StepCall) -> Result:
    if step.output_schema is None:
        return Result([{"text": await take_turn(step, call)}])
    own = plain(step.output_schema)
    schema = as_object(own)

    async def accept(value: Json) -> Json:
        if schema is not own and isinstance(value, dict) and value.keys() == {"result"}:
            value = value["result"]
        if mistakes := await asyncio.to_thread(mistakes_in, value, own):
            raise Rejected(call.actor.masker.brief(mistakes))
        return value

    return Result(as_items(await take_turn(step, call, AnswerFormat(schema, accept))))


async def perform_router(step: RouterStep, call: StepCall) -> Result:
    async def accept(value: Json) -> Json:
        route = value.get("route") if isinstance(value, dict) else value
        if isinstance(route, str | int) and str(route) in step.names:
            return str(route)
        raise Rejected(f'"route" must be {either(step.names)}.')

    try:
        route = await take_turn(
            step, call, AnswerFormat(step.schema_of_answer, accept), step.instructions
        )
    except Failure as failure:
        if failure.code != INVALID_ANSWER or not call.is_followed(DEFAULT):
            raise
        call.notes.warn(str(failure))
        route = DEFAULT
    call.notes.detail.update(route=route)
    return Result(branch=route)


async def take_turn(
    step: AiStep,
    call: StepCall,
    answer_format: AnswerFormat | None = None,
    more_instructions: str = "",
) -> Json:
    if reason := call.bars_agents:
        message = f"This is called from where it cannot run: {reason}."
        raise Failure("agent_barred", message, is_permanent=True)
    agent = await pinned_agent(call, step.agent)
    request = step.request(call.variables)
    files = await attachments(
        call.actor, call.notes, request["files"], limits.AGENT_FILE_BYTES, "an agent"
    )
    documents = list(map(_document, request["files"], files))
    instructions = "\n\n".join(filter(None, [agent.instructions, more_instructions]))
    prompt = Prompt(step.question(request["prompt"], call.items), documents)
    return await Turn(call, agent, instructions, answer_format).take(prompt)


def _document(reference: Json, file: Attachment) -> Document:
    """Turn a file into a document for the model.

    The model is told the file's reference too, so that it can hand the file to a tool.
    """
    label, cause = f"The file {to_text(reference)}:", "is not text, an image or a PDF"
    if file.mime in _BINARY_TYPES_FOR_MODELS:
        return Document(label, file.mime, file.content)
    if is_textual(file.mime):
        try:
            return Document(label, file.mime, file.content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            cause = "is not UTF-8 text"
    raise Failure(
        "unsupported_file", f"'{file.name}' {cause}, so no model can read it.", is_permanent=True
    )
