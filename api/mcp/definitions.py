"""The tools that read and write definitions."""

from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from stepwell.api.mcp.tool import Cursor, McpTool, ToolContext, window
from stepwell.authoring import definitions as service
from stepwell.authoring.definitions import DefinitionView
from stepwell.authoring.designer import drafting
from stepwell.core.access import Kind
from stepwell.core.base_definition import Name
from stepwell.core.definitions.kinds import KINDS, MODELS
from stepwell.core.errors import TooLarge
from stepwell.core.jsonvalue import Json, describe
from stepwell.core.phrases import either
from stepwell.core.view import View, pieces_of
from stepwell.resources.change import changing

_LARGEST_DEFINITION = 200_000
_KIND_NAMES = [model.__name__ for model in MODELS]


def _kind(given: Json) -> Kind:
    if (kind := Kind.parse(str(given)[:80])) not in KINDS:
        raise ValueError(f"a definition's kind is {either(_KIND_NAMES)}.")
    return kind


def _text_or_object(given: Json) -> Json:
    if not isinstance(given, str | dict):
        raise ValueError(f"a definition is YAML text or an object, not {describe(given)}.")
    return given


DefinedKind = Annotated[
    Kind, PlainValidator(_kind), WithJsonSchema({"type": "string", "enum": _KIND_NAMES})
]


class _Read(View):
    definition: Json
    schedule: Json = None
    hook: Json = None


def _schedule_and_hook(view: DefinitionView) -> dict[str, Json]:
    """Return the schedule and the hook to show beside a definition, with the hook's key hidden.

    The key is a credential, and what a model reads goes to its provider.
    """
    hook = view.hook and view.hook.model_copy(
        update={"key": "Not shown here. A person finds it in the console."}
    )
    return {key: each for key, each in (("schedule", view.schedule), ("hook", hook)) if each}


class ListDefinitions(McpTool):
    """List the names and descriptions of the definitions of one kind."""

    tool_name = "list_definitions"

    kind: DefinedKind
    cursor: Cursor = None

    async def answer(self, context: ToolContext) -> Json:
        page = await service.list_of_kind(
            context.backend, context.caller, self.kind, window(self.cursor, 50), deleted=False
        )
        documents = (each.model_extra or {} for each in page.items)
        items = [
            {
                "name": each["name"],
                "owner": each["owner"],
                "description": (each.get("description") or "")[:300],
            }
            for each in documents
        ]
        return {"items": items, "nextCursor": page.next_cursor}


class GetDefinition(McpTool):
    """Get a whole definition. To edit it, change `definition` and give that to save_definition with
    its `version` as it is."""

    tool_name = "get_definition"

    kind: DefinedKind
    name: Name

    async def answer(self, context: ToolContext) -> Json:
        view = await service.get(context.backend, context.caller, self.kind, self.name)
        document = {**view.document, "version": view.version}
        # It is never cut, since saving what is left would lose the rest.
        text = b"".join(pieces_of(_Read(definition=document, **_schedule_and_hook(view)))).decode()
        if len(text) > _LARGEST_DEFINITION:
            raise TooLarge(
                f"It has {len(text):,} characters, and the limit here is {_LARGEST_DEFINITION:,}. "
                "A person can edit it with `stepwell export` and `stepwell apply`."
            )
        return text


class _WritingTool(McpTool):
    definition: Annotated[Json, PlainValidator(_text_or_object, str | dict[str, Json])]
    """One whole definition, with `kind` and `name`: YAML or JSON text, or an object."""

    async def completed(self, context: ToolContext) -> tuple[dict[str, Json], list[str]]:
        given = self.definition
        document = (
            await drafting.read(context.backend, context.caller, given)
            if isinstance(given, str)
            else given
        )
        return await drafting.completed(context.backend, context.caller, document)


class ValidateDefinition(_WritingTool):
    """Check a definition as saving it would, with all that it names and your rights to those.
    Nothing is saved. It fails with the mistakes, and where each one is."""

    tool_name = "validate_definition"

    async def answer(self, context: ToolContext) -> Json:
        return {"isValid": True, "warnings": (await self.completed(context))[1]}


class SaveDefinition(_WritingTool):
    """Create a definition, or replace a whole one. Replacing needs the `version` that
    get_definition or the last save gave, as a key of the definition. A schedule, subscription or
    inbound trigger is live at once. An automation with no `trigger.demoData` is given some."""

    tool_name = "save_definition"
    is_read_only = False

    async def answer(self, context: ToolContext) -> Json:
        document, warnings = await self.completed(context)
        async with changing(context.backend) as change:
            saved = await service.save_one(change, context.caller, document, needs_token=True)
        return {
            "name": document["name"],
            "version": saved.version,
            "warnings": list(dict.fromkeys([*warnings, *drafting.told(saved.warnings)])),
            **{key: document[key] for key in document.keys() & {"trigger"}},
            **_schedule_and_hook(saved),
        }


TOOLS = (ListDefinitions, GetDefinition, ValidateDefinition, SaveDefinition)
