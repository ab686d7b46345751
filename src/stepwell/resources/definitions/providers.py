"""Finding a provider by name, among users' own and those that are shipped."""

from stepwell.core.access import Kind
from stepwell.core.triggers.provider import Provider
from stepwell.core.triggers.providers import built_in_providers
from stepwell.db.database import Sql
from stepwell.resources.definitions import store


async def provider_named(sql: Sql, name: str) -> Provider | None:
    if built_in := built_in_providers().get(name):
        return built_in
    stored = await store.find(sql, Kind.PROVIDER, name)
    return stored.read_as(Provider) if stored and not stored.deleted_at else None
