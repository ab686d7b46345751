"""Finds a provider by name. A user's own comes before one that an integration brings."""

from stepwell.core.access import Kind
from stepwell.core.errors import Failure
from stepwell.core.triggers.provider import Provider
from stepwell.core.triggers.providers import installed_provider
from stepwell.db.database import Sql
from stepwell.resources.definitions import store


async def provider_named(sql: Sql, name: str) -> Provider | None:
    stored = await store.find(sql, Kind.PROVIDER, name)
    if stored and not stored.deleted_at:
        return stored.read_as(Provider)
    try:
        return installed_provider(name)
    except Failure:
        return None  # Its triggers fare as if it were missing, and validating one says why.
