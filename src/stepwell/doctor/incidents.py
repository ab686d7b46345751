"""The check for open incidents."""

from stepwell.core.phrases import count
from stepwell.doctor.findings import Doubt
from stepwell.resources.backend import Backend
from stepwell.resources.incidents import store

_MOST_NAMED = 10


async def open_incidents(backend: Backend) -> str:
    async with backend.db.connection() as sql:
        incidents = await store.all_open(sql)
    if not incidents:
        return "None is open."
    named = [f"{each.cause.headline}: {each.kind}/{each.name}." for each in incidents[:_MOST_NAMED]]
    raise Doubt(
        " ".join([f"Open: {count(len(incidents), 'incident')}.", *named]),
        "Read them with `stepwell get incidents --open`.",
    )
