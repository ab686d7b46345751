"""What every tool declares: a description, and the arguments that it takes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from functools import cached_property
from inspect import cleandoc
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    WithJsonSchema,
)

from stepwell.core.errors import Failure, Location, Problem
from stepwell.core.jsonvalue import Json, as_items, as_text, bounded
from stepwell.core.masking import Masker
from stepwell.core.model import Model, problems_in
from stepwell.core.tools.fields import escaped_markup, linked_files, replaced
from stepwell.core.tools.marks import MARKER, FieldKind, Marks, markups_in
from stepwell.core.variables.syntax import holds_variable

_MOST_MISTAKES = 10
_ANY_LINK = "https://example.com/file"


def marked_as(kind: FieldKind) -> Any:
    return Field(json_schema_extra={MARKER: kind.value})


def content_type_in(headers: Json) -> str:
    """Return the Content-Type among a request's `headers`, or "" if there is none."""
    given = headers.items() if isinstance(headers, dict) else ()
    types = [each for name, each in given if name.lower() == "content-type" and each is not None]
    return as_text(types[-1]) if types else ""


def _check_file(value: Json) -> Json:
    if not isinstance(value, dict):
        raise ValueError("this must be a file from an earlier step, not its name or its content.")
    return value


FILE_SCHEMA = {"type": "object", MARKER: FieldKind.FILE.value}

Html = Annotated[str, marked_as(FieldKind.HTML)]
Url = Annotated[str, marked_as(FieldKind.URL)]
JpegUrl = Annotated[str, marked_as(FieldKind.JPEG_URL)]
File = Annotated[Json, AfterValidator(_check_file), WithJsonSchema(FILE_SCHEMA)]
Files = Annotated[
    list[File],
    # A variable that names a step's output is a list, and may stand in a list beside others.
    BeforeValidator(lambda given: [file for each in as_items(given) for file in as_items(each)]),
]


class ToolInput(Model):
    """A tool's `with`, once its variables have their values. Its docstring describes the tool."""

    connection_need: ClassVar[str] = "optional"
    """The connection needed: `none`, `http`, `optional` (for HTTP), or the key of a kind."""
    unsent_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that say how a request is made, and not what it asks for."""
    authors_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that take markup. A model is not offered them, since another takes plain text."""
    fixed_together: ClassVar[tuple[str, ...]] = ()
    """The keys of which a model gets none if the agent's author fixes any one."""


class Tool(ABC):
    name: str
    description: str
    connection_need: str = "optional"
    unsent_keys: tuple[str, ...] = ()
    authors_keys: tuple[str, ...] = ()
    fixed_together: tuple[str, ...] = ()

    @property
    @abstractmethod
    def schema(self) -> dict[str, Json]:
        """The JSON Schema of the tool's arguments. It refers to nothing outside itself."""

    @cached_property
    def marks(self) -> Marks:
        return Marks(self.schema)

    @property
    def target_keys(self) -> Collection[str]:
        """The arguments that make up the URL of its request, and so say what it acts on."""
        return ()

    def method_for(self, given: Json) -> str:
        """Return the HTTP method of its request, when its `method` argument has this value."""
        return "GET"

    def content_type_for(self, headers: Json) -> str:
        """Return the type under which a `body` of text is sent as it is, or "" if it has none."""
        return ""

    @abstractmethod
    def problems(self, arguments: dict[str, Json], *, has_variables: bool) -> list[Problem]:
        """Return the mistakes in the arguments.

        With `has_variables`, whatever holds one passes, since its type shows only in a run.
        """

    def check(self, arguments: dict[str, Json], masker: Masker) -> None:
        """Check arguments that are data, and hold no variables. Raises Failure."""
        bounded([arguments])
        links = {location: _ANY_LINK for location, _, _ in linked_files(self.marks, arguments)}
        arguments = replaced(arguments, links)
        if problems := self.problems(arguments, has_variables=False):
            raise self._refusal(problems, arguments, masker)

    def _refusal(
        self, problems: list[Problem], arguments: dict[str, Json], masker: Masker
    ) -> Failure:
        # A message may quote the start of a value, which could not be masked afterwards.
        masked = self.problems(masker.value(arguments), has_variables=False)
        said = {each.location: each.message for each in masked}
        mistakes = " ".join(
            _placed(each.location, said.get(each.location, "this is not valid."))
            for each in problems[:_MOST_MISTAKES]
        )
        message = f"{self.name} cannot take these arguments. {mistakes}"
        return Failure("invalid_arguments", message, is_permanent=True)

    def shut_to_model(self, fixed: Collection[str]) -> list[str]:
        """List the keys that a model may not give, beside those that the agent's author fixed."""
        together = () if set(fixed).isdisjoint(self.fixed_together) else self.fixed_together
        return [key for key in (*self.authors_keys, *together) if key not in fixed]

    def from_model(self, arguments: dict[str, Json], fixed: Collection[str]) -> dict[str, Json]:
        """Return a model's arguments with their markup escaped.

        What a model reads can steer it, so its text is no more markup than a variable's is. Raises
        Failure.
        """
        for key in self.shut_to_model(fixed):
            if arguments.get(key) is not None:
                advice = "Write plain text." if key in self.authors_keys else "Leave it out."
                message = f'{self.name} takes no "{key}" from a model. {advice}'
                raise Failure("invalid_arguments", message, is_permanent=True)
        return dict(replaced(arguments, escaped_markup(self.marks, arguments)))

    def sent(self, arguments: dict[str, Json]) -> dict[str, Json]:
        """Return the arguments that say what is asked for, and so decide the Idempotency-Key."""
        return {key: each for key, each in arguments.items() if key not in self.unsent_keys}


class DeclaredTool(Tool):
    """A tool whose input is a Python class: one that is built in, or an integration's."""

    def __init__(self, name: str, model: type[ToolInput]) -> None:
        self.name = name
        self.model = model
        self.description = cleandoc(model.__doc__ or "")
        self.connection_need = model.connection_need
        self.unsent_keys = model.unsent_keys
        self.authors_keys = model.authors_keys
        self.fixed_together = model.fixed_together

    @cached_property
    def schema(self) -> dict[str, Json]:
        return self.model.model_json_schema()

    @cached_property
    def marks(self) -> Marks:
        return Marks(self.schema, markups_in(self.model))

    @cached_property
    def target_keys(self) -> Collection[str]:
        fields = self.schema.get("properties", {})
        urls = [key for key, field in fields.items() if field.get(MARKER) == FieldKind.URL]
        return [*urls, "query"] if urls and "method" in fields else []

    def method_for(self, given: Json) -> str:
        field = self.model.model_fields.get("method")
        return (given if isinstance(given, str) else str(field.default) if field else "GET").upper()

    def content_type_for(self, headers: Json) -> str:
        return content_type_in(headers)

    def read(self, arguments: dict[str, Json], masker: Masker) -> ToolInput:
        """Validate the arguments as the tool's input. Raises Failure."""
        try:
            return self.model.model_validate(bounded([arguments])[0])
        except ValidationError as error:
            raise self._refusal(list(problems_in(error)), arguments, masker) from None

    def problems(self, arguments: dict[str, Json], *, has_variables: bool) -> list[Problem]:
        try:
            self.model.model_validate(arguments)
        except ValidationError as error:
            return [
                each
                for each in problems_in(error)
                if not has_variables
                or each.message.startswith("unknown key")
                or not any(map(holds_variable, _along(arguments, each.location)))
            ]
        return []


def _placed(location: Location, message: str) -> str:
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location)
    return f"At {path.removeprefix('.')}: {message}" if path else message[:1].upper() + message[1:]


def _along(value: Json, location: Location) -> Iterator[Json]:
    """Yield each value on the way to a location, as far as that exists."""
    for key in location:
        members = dict(enumerate(value)) if isinstance(value, list) else value
        if not isinstance(members, dict) or key not in members:
            return
        value = members[key]
        yield value
