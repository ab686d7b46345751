"""Saves a version or points an alias, each with its entry in the audit log."""

from stepwell.core.access import Principal
from stepwell.db.database import Sql
from stepwell.resources.audit import store as audit
from stepwell.resources.definitions.store import Stored
from stepwell.resources.versions import store


async def save_version(sql: Sql, caller: Principal, stored: Stored, note: str | None) -> int:
    number = await store.add(sql, stored, note, caller.name)
    await audit.record(sql, caller.name, "version.saved", stored.resource, number=number)
    return number


async def point_alias(sql: Sql, caller: Principal, stored: Stored, alias: str, number: int) -> None:
    if (before := (await store.aliases(sql, stored.id)).get(alias)) != number:
        await store.point(sql, stored.id, alias, number)
        await audit.record(
            sql, caller.name, "alias.set", stored.resource, alias=alias, number=number, was=before
        )
