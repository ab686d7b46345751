"""Reads and changes a project's files. Each change publishes its event in its transaction."""

from collections.abc import AsyncIterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self
from uuid import UUID, uuid4

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.cause import Cause
from stepwell.core.errors import Invalid, NotFound
from stepwell.core.events import PlatformEvent
from stepwell.core.files import check_path, mime_type_of
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import Stored
from stepwell.resources.events.publishing import announce
from stepwell.resources.files.store import File, Home
from stepwell.resources.projects import store
from stepwell.resources.projects.store import ProjectFileRow
from stepwell.resources.storage.content import receive


class ProjectFileView(View):
    """A project's file. It can be used as a file reference."""

    file_id: UUID
    name: str
    size: int
    mime: str
    path: str
    created_at: datetime

    @classmethod
    def of(cls, row: ProjectFileRow, **others: Any) -> Self:
        return super().of(row, file_id=row.id, **others)


async def newest(
    backend: Backend, caller: Principal, name: str, place: str | None, window: Window
) -> Page[ProjectFileRow]:
    """List the file at a place, and those in the folder of that name, at any depth."""
    async with backend.db.connection() as sql:
        project = await rights.authorized(sql, caller, Action.READ, Kind.PROJECT, name)
        return await store.page(sql, project.id, place, window)


async def find(backend: Backend, caller: Principal, name: str, path: str) -> File:
    async with backend.db.connection() as sql:
        project = await rights.authorized(sql, caller, Action.READ, Kind.PROJECT, name)
        return (await _at(sql, project, path)).file


async def _at(sql: Sql, project: Stored, path: str) -> ProjectFileRow:
    if not (row := await store.find_at(sql, project.id, path)):
        raise NotFound(f'Project "{project.name}" has no file {path}.')
    return row


@dataclass(frozen=True)
class Editor:
    """An editor of one project's files, which acts for one account within one change."""

    change: Change
    project: Stored
    account: Principal
    cause: Cause

    @classmethod
    async def of(cls, change: Change, name: str, account: Principal, cause: Cause) -> Self:
        project = await rights.authorized(change.sql, account, Action.WRITE, Kind.PROJECT, name)
        return cls(change, project, account, cause)

    async def save(self, source: File, place: str) -> File:
        """Save a copy at this path, or under its own name in this folder."""
        try:
            path = check_path(place + source.name if place[-1:] in ("", "/") else place)
        except ValueError as error:
            raise Invalid(f"The file cannot be saved there: {error}") from None
        name = path.rpartition("/")[2]
        file = replace(
            source, id=uuid4(), home=Home.PROJECT, home_id=self.project.id, path=path, name=name
        )
        await store.lock(self.change.sql, self.project.id, path)
        if await store.put(self.change.sql, file):
            await self._announce(PlatformEvent.PROJECT_FILE_UPDATED, file)
        else:
            await self._announce(PlatformEvent.PROJECT_FILE_CREATED, file)
        return file

    async def delete(self, path: str) -> ProjectFileView:
        sql = self.change.sql
        await store.lock(sql, self.project.id, path)
        row = await _at(sql, self.project, path)
        await store.remove(sql, self.project.id, path)
        await self._announce(PlatformEvent.PROJECT_FILE_DELETED, row.file)
        return ProjectFileView.of(row)

    async def _announce(self, event: PlatformEvent, file: File) -> None:
        message = {"project": self.project.name, "path": file.path, "file": file.reference}
        await announce(self.change, event, self.cause, message, "project", "path")
        action = event.lower().replace("_", ".")
        await audit.record(
            self.change.sql, self.account.name, action, self.project.resource, path=file.path
        )


async def upload(
    backend: Backend,
    caller: Principal,
    cause: Cause,
    name: str,
    path: str,
    content: AsyncIterable[bytes],
    mime_type: str | None,
) -> ProjectFileView:
    """Store a file in a project. Nothing shows until all of it has arrived."""
    async with backend.db.connection() as sql:
        project = await rights.authorized(sql, caller, Action.WRITE, Kind.PROJECT, name)
    received = await receive(backend, content)
    mime = mime_type_of(path, mime_type)
    source = File(uuid4(), Home.PROJECT, project.id, path, mime, received.size, received.blob_id)
    async with changing(backend) as change:
        await received.keep(change.sql)
        await (await Editor.of(change, name, caller, cause)).save(source, path)
        return ProjectFileView.of(await _at(change.sql, project, path))


async def delete(
    backend: Backend, caller: Principal, cause: Cause, name: str, path: str
) -> ProjectFileView:
    async with changing(backend) as change:
        return await (await Editor.of(change, name, caller, cause)).delete(path)
