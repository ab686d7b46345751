"""Stores definitions of every kind, their revisions, and the references between them."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import TypeVar
from uuid import UUID

from stepwell.core.access import Kind, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.instance_policy import DEFAULT_POLICY, InstancePolicy
from stepwell.core.definitions.validation import DEFINITION
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

D = TypeVar("D", bound=BaseDefinition)


T = TypeVar("T")

_LOCK = 0x5739_0002
_SHAREABLE = (Kind.PROJECT, Kind.AGENT)
SELECT = """
    SELECT d.id, d.seq, d.kind, d.name, d.owner_id, owner.name AS owner, d.spec::text, d.version,
        d.created_at, d.updated_at, d.deleted_at
    FROM definitions d JOIN definitions owner ON owner.id = d.owner_id
"""


@lru_cache(maxsize=512)
def _parse(spec: str) -> BaseDefinition:
    return DEFINITION.validate_python(json.loads(spec))


def parse(spec: str, model: type[D]) -> D:
    definition = _parse(spec)
    assert isinstance(definition, model)
    return definition


@dataclass(frozen=True)
class Stored(Row):
    """A definition of any kind, as it is stored."""

    QUERY = SELECT

    id: UUID
    seq: int
    kind: Kind
    name: str
    owner_id: UUID
    owner: str
    spec: str
    version: int
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None

    @property
    def resource(self) -> Resource:
        shared = _parse(self.spec).shared_actions if self.kind in _SHAREABLE else frozenset()
        return Resource(self.kind, self.name, self.owner_id, shared)

    def read_as(self, model: type[D]) -> D:
        return parse(self.spec, model)

    def document(self, spec: dict[str, Json] | None = None) -> dict[str, Json]:
        """Return the definition in the form that `apply` takes. Pass `spec` if it is decoded."""
        spec = spec or json.loads(self.spec)
        return {"kind": spec["kind"], "name": self.name, "owner": self.owner, **spec}


async def lock(sql: Sql) -> None:
    """Lock all definitions until the transaction ends, as a change is checked against them all."""
    await sql.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)


async def _one(sql: Sql, where: str, *arguments: object) -> Stored | None:
    return await Stored.first(sql, f"{SELECT} WHERE {where}", *arguments)


async def find(sql: Sql, kind: Kind, name: str) -> Stored | None:
    """Find a definition by name. Like every lookup here, it also finds a deleted one."""
    return await _one(sql, "d.kind = $1 AND d.name = $2", kind, name)


async def find_account(sql: Sql, name: str) -> Stored | None:
    return await _one(sql, "d.kind IN ('user', 'service-account') AND d.name = $1", name)


async def get(sql: Sql, id_: UUID) -> Stored:
    stored = await _one(sql, "d.id = $1", id_)
    assert stored, "a definition's row is never removed"
    return stored


async def all_live(sql: Sql) -> list[Stored]:
    return await Stored.all(sql, f"{SELECT} WHERE d.deleted_at IS NULL ORDER BY d.kind, d.name")


async def spec_at(sql: Sql, id_: UUID, version: int) -> str:
    query = "SELECT spec::text FROM definition_revisions WHERE definition_id = $1 AND version = $2"
    return str(await sql.fetchval(query, id_, version))


async def policy(sql: Sql) -> InstancePolicy:
    stored = await _one(sql, "d.kind = 'instance-policy' AND d.deleted_at IS NULL")
    return stored.read_as(InstancePolicy) if stored else DEFAULT_POLICY


async def resources(sql: Sql, kind: Kind, *, with_deleted: bool = False) -> dict[UUID, Resource]:
    where = "d.kind = $1 AND ($2 OR d.deleted_at IS NULL)"
    if kind in _SHAREABLE:
        whole = await Stored.all(sql, f"{SELECT} WHERE {where}", kind, with_deleted)
        return {stored.id: stored.resource for stored in whole}
    rows = await sql.fetch(
        f"SELECT id, name, owner_id FROM definitions d WHERE {where}", kind, with_deleted
    )
    return {id_: Resource(kind, name, owner_id) for id_, name, owner_id in rows}


async def page(
    sql: Sql,
    kind: Kind,
    only: Collection[UUID] | None,
    deleted: bool,
    window: Window,
    view: Callable[[Stored], T],
) -> Page[T]:
    where = {"d.kind = $": kind, "d.id = ANY($)": only, "(d.deleted_at IS NOT NULL) = $": deleted}
    found = await page_of(sql, Stored, where, window, position="d.seq", newest_first=False)
    return found.map(view)


async def save(sql: Sql, id_: UUID, resource: Resource, spec: dict[str, Json]) -> None:
    """Create or replace a definition. One that was deleted comes back."""
    await sql.execute(
        """
        WITH saved AS (
            INSERT INTO definitions AS d (id, kind, name, owner_id, spec)
            VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (id) DO UPDATE SET owner_id = $4, spec = $5,
                version = d.version + 1, updated_at = now(), deleted_at = NULL
            RETURNING id, version, spec
        )
        INSERT INTO definition_revisions SELECT * FROM saved
        """,
        id_,
        resource.kind,
        resource.name,
        resource.owner_id,
        spec,
    )


async def mark_deleted(sql: Sql, id_: UUID) -> None:
    await sql.execute("UPDATE definitions SET deleted_at = now() WHERE id = $1", id_)


async def set_references(sql: Sql, id_: UUID, targets: Collection[UUID]) -> None:
    await sql.execute("DELETE FROM definition_references WHERE definition_id = $1", id_)
    await sql.execute(
        "INSERT INTO definition_references SELECT DISTINCT $1::uuid, unnest($2::uuid[])",
        id_,
        targets,
    )


async def referring_to(sql: Sql, id_: UUID) -> list[Stored]:
    """Return the definitions that refer to this one and are not deleted."""
    return await Stored.all(
        sql,
        f"""
        {SELECT} JOIN definition_references r ON r.definition_id = d.id
        WHERE r.target_id = $1 AND d.deleted_at IS NULL ORDER BY d.seq
        """,
        id_,
    )
