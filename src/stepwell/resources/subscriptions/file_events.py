"""Withholds what events say about files from readers of history who may not read those files."""

from uuid import UUID

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.resources.definitions import store as definitions
from stepwell.resources.storage import store as storage

_STORAGE, _PROJECT_FILE = "STORAGE_", "PROJECT_FILE_"


def tells_of_a_file(type_: str) -> bool:
    return type_.startswith((_STORAGE, _PROJECT_FILE))


async def readable_projects(sql: Sql, reader: Principal) -> list[str] | None:
    """Return the names of the projects whose files the reader may read, or None for all."""
    if reader.may_all(Action.READ, Kind.PROJECT):
        return None
    projects = await definitions.resources(sql, Kind.PROJECT, with_deleted=True)
    return [each.name for each in projects.values() if reader.may(Action.READ, each)]


async def summary_in_place_of(
    sql: Sql, reader: Principal, type_: str, metadata: Json, message: Json
) -> Json:
    """Return all that the reader may know of an event about a file, or None if nothing is withheld.

    That names the storage entry or the project, and leaves out the file's path and metadata.
    """
    if type_.startswith(_PROJECT_FILE) and not reader.may_all(Action.READ, Kind.PROJECT):
        project = await definitions.find(sql, Kind.PROJECT, metadata["project"])
        if not (project and reader.may(Action.READ, project.resource)):
            return {"project": metadata["project"]}
    if type_.startswith(_STORAGE) and message and not reader.may_all(Action.READ, Kind.STORAGE):
        entry = await storage.find(sql, UUID(metadata["storageEntryId"]))
        if not reader.may(Action.READ, storage.resource(message["path"], entry)):
            return metadata
    return None
