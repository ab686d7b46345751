"""Checking documents by themselves, without holding up other requests."""

import asyncio
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from stepwell.core.access import Action, Principal, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.drafts import check_encoded
from stepwell.core.definitions.validation import DEFINITION
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json, encode
from stepwell.db.database import Sql
from stepwell.db.transactions import kept_alive
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store

T = TypeVar("T")

_LARGEST_IN_A_THREAD = 32 * 1024
"""Work on a definition costs many times what parsing it does."""


async def apart(
    backend: Backend, caller: Principal, size: int, work: Callable[..., T], *arguments: object
) -> T:
    """Work on this many bytes of definitions in a thread, or in a subprocess if they are many."""
    if size <= _LARGEST_IN_A_THREAD:
        return await asyncio.to_thread(work, *arguments)
    return await backend.subprocesses.call(work, *arguments, key=f"{caller.id} authoring")


@dataclass(frozen=True)
class Findings:
    """What is wrong with some documents. Each location begins with the index of its document."""

    problems: list[Problem]
    _valid: list[tuple[Resource, bytes]]

    @property
    def is_valid(self) -> bool:
        return all(problem.is_warning for problem in self.problems)

    async def definitions(self, sql: Sql, caller: Principal) -> list[BaseDefinition]:
        """Return the valid definitions. Raises Forbidden before it decodes a large one in vain."""
        for resource, data in self._valid:
            if len(data) > _LARGEST_IN_A_THREAD:
                stored = await store.find(sql, resource.kind, resource.name)
                caller.require(Action.WRITE, stored.resource if stored else resource)

        def read_all() -> list[BaseDefinition]:
            return [DEFINITION.validate_python(json.loads(data)) for _, data in self._valid]

        return await kept_alive(sql, asyncio.to_thread(read_all))


async def findings_on(
    backend: Backend,
    caller: Principal,
    documents: Json,
    defined: Collection[Resource],
    ignored: Collection[str] = (),
) -> Findings:
    """Check a list of documents, any part of which may be RawJson."""
    data = encode(documents)
    return Findings(*await apart(backend, caller, len(data), check_encoded, data, defined, ignored))
