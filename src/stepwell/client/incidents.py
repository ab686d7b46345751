"""The client's methods for incidents, which tell what has failed while nobody was watching."""

from collections.abc import AsyncIterator

from stepwell.client.records import Incident
from stepwell.client.resource import Id, Resource, call, id_of, stream
from stepwell.client.session import Request, W, path_of


class Incidents(Resource[W]):
    @stream
    def list(self, *, open: bool | None = None, name: str | None = None) -> AsyncIterator[Incident]:
        """List incidents, newest first. `name` is that of the definition which failed."""
        return self._each(Incident, path_of("incidents"), open=open, name=name)

    @call
    async def get(self, incident: Id, /) -> Incident:
        return await self._one(Incident, Request("GET", path_of("incidents", id_of(incident))))

    @call
    async def resolve(self, incident: Id, /) -> Incident:
        """Resolve an incident by hand. If its cause remains, the next failure opens another."""
        path = path_of("incidents", id_of(incident), "resolve")
        return await self._one(Incident, Request("POST", path))
