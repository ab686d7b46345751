"""The client's methods for definitions and secrets."""

import re
from collections.abc import AsyncIterator

from stepwell.client.records import Applied, Definition, Secret
from stepwell.client.resource import Resource, call, given, stream
from stepwell.client.session import Request, W, path_of
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import plural


def _path(kind: str, *parts: str) -> str:
    return path_of(plural(re.sub("(?<=[a-z])(?=[A-Z])", "-", kind).lower()), *parts)


class Definitions(Resource[W]):
    """The stored definitions.

    A kind is written as in a definition, `JobTemplate`, or as in a grant, `job-template`.
    """

    @call
    async def apply(
        self,
        *documents: dict[str, Json],
        dry_run: bool = False,
        activate: bool = True,
        allow_data_loss: bool = False,
    ) -> Applied:
        """Create or update definitions, all or nothing."""
        query = given(dry_run=dry_run, activate=activate, allow_data_loss=allow_data_loss)
        body = {"definitions": documents}
        request = Request("POST", path_of("apply"), body, query, is_repeatable=True)
        return await self._one(Applied, request)

    @call
    async def get(self, kind: str, name: str) -> Definition:
        return await self._one(Definition, Request("GET", _path(kind, name)))

    @stream
    def list(self, kind: str, *, deleted: bool = False) -> AsyncIterator[Definition]:
        return self._each(Definition, _path(kind), deleted=deleted)

    @call
    async def delete(self, kind: str, name: str) -> Definition:
        """Delete a definition. It can be restored."""
        return await self._one(Definition, Request("DELETE", _path(kind, name)))

    @call
    async def restore(self, kind: str, name: str) -> Definition:
        return await self._one(Definition, Request("POST", _path(kind, name, "restore")))


class Secrets(Resource[W]):
    @call
    async def set(self, name: str, value: str) -> Secret:
        request = Request("PUT", path_of("secrets", name), {"value": value}, is_repeatable=True)
        return await self._one(Secret, request)

    @stream
    def list(self) -> AsyncIterator[Secret]:
        """List the secrets by name. No method gives a value back."""
        return self._each(Secret, path_of("secrets"))

    @call
    async def delete(self, name: str) -> Secret:
        """Delete a secret for good."""
        return await self._one(Secret, Request("DELETE", path_of("secrets", name)))
