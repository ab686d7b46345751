"""Many tools by one definition: an OpenAPI document's operations, or an MCP server's tools."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import PlainValidator

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import BaseDefinition, Name, Reference
from stepwell.core.definitions.connection import BaseUrl, WebAddress
from stepwell.core.errors import Problem
from stepwell.core.integrations.tools import prefix_of
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model


def _check_document(given: Json) -> Json:
    if not isinstance(given, str | dict):
        raise ValueError('"document" must be an OpenAPI document, as an object or as text.')
    return given


class OpenApi(Model):
    url: WebAddress | None = None
    """The address of the document, which is read when the toolset is saved or refreshed."""
    document: Annotated[
        Json, PlainValidator(_check_document, json_schema_input_type=str | dict[str, Json])
    ] = None
    """The document itself, as an object or as JSON or YAML text."""
    base_url: BaseUrl | None = None
    """The address to call, in place of the document's own servers."""


class Mcp(Model):
    url: WebAddress
    """The server's Streamable HTTP endpoint."""


class Toolset(BaseDefinition):
    """The tools of an OpenAPI document or an MCP server. They are named `TOOLSET.TOOL`."""

    resource_kind = Kind.TOOLSET

    kind: Literal["Toolset"]
    openapi: OpenApi | None = None
    mcp: Mcp | None = None
    connection: Name | None = None
    """The connection for steps that name none, and for reading the list of tools."""

    @property
    def source_url(self) -> str | None:
        """The address of the list of tools, unless the list is written in the definition."""
        source = self.openapi or self.mcp
        return source.url if source else None

    def problems(self) -> Iterator[Problem]:
        if prefix_of(f"{self.name}.tool") != self.name:
            message = (
                'its name begins the names of its tools, so it has no "." and is not a built-in'
            )
            suggestion = f"{self.name.replace('.', '-')}-api"
            yield Problem(("name",), f'{message} tool\'s prefix. Try "{suggestion}".')
        if bool(self.openapi) == bool(self.mcp):
            yield Problem((), 'a toolset has exactly one of "openapi" or "mcp".')
        if not self.openapi:
            return
        if (self.openapi.url is None) == (self.openapi.document is None):
            yield Problem(("openapi",), 'give exactly one of "url", "document" or "documentFile".')
        elif self.openapi.document is not None:
            from stepwell.core.tools.documents import read_document

            try:
                read_document(self.openapi.document)
            except ValueError as error:
                yield Problem(("openapi", "document"), f"the document cannot be used: {error}.")

    def references(self) -> Iterator[Reference]:
        if self.connection:
            yield Reference(("connection",), Kind.CONNECTION, self.connection, Action.RUN)
