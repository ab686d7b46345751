"""Finds the file behind a reference or a link, for those who may use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote
from uuid import UUID

from stepwell.core.access import Action, Principal
from stepwell.core.errors import Forbidden, NotFound
from stepwell.core.file_references import ClaimedFile
from stepwell.core.notes import Notes
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.files import store
from stepwell.resources.files.store import File, Home

LINK_LIFETIME = timedelta(days=7)


@dataclass(frozen=True)
class FileUser:
    """An account that uses files, perhaps through a run or a job that has files of its own."""

    account: Principal
    root_id: UUID | None = None
    """The root id of the run or job that acts as the account, if one does."""

    async def files(
        self, sql: Sql, claims: Sequence[ClaimedFile], *, to_copy: bool = False
    ) -> list[File]:
        """Return the claimed files. Raises Forbidden for the first that is out of reach."""
        found = await store.find(sql, {claim.id for claim in claims}, to_copy=to_copy)
        homes = {(file.home, file.home_id) for file in found.values()}
        reached = {home for home in homes if await self._reaches(sql, *home)}
        files = []
        for claim in claims:
            file = found.get(claim.id) if claim.id else None
            if file is None or (file.home, file.home_id) not in reached:
                raise claim.refusal()
            if file.only_for not in (None, self.account.id):
                raise Forbidden(f"No access to '{claim.name}': it holds another account's secret.")
            files.append(file)
        return files

    async def _reaches(self, sql: Sql, home: Home, home_id: UUID) -> bool:
        if home is Home.LINK:
            return False
        if home is Home.EXECUTION:
            return home_id == self.root_id or await store.took_over_from(
                sql, self.root_id, self.account.id, home_id
            )
        stored = await definitions.get(sql, home_id)
        return not stored.deleted_at and self.account.may(Action.READ, stored.resource)


def note_use(notes: Notes, file: File, as_: str) -> None:
    note = {"name": file.name, "size": file.size, "mime": file.mime, "as": as_}
    notes.detail.setdefault("files", []).append(note)


async def find(backend: Backend, caller: Principal, id_: UUID) -> File:
    async with backend.db.connection() as sql:
        [file] = await FileUser(caller).files(sql, [ClaimedFile(id_, str(id_))])
    return file


def url_of(backend: Backend, link: File) -> str:
    """Return a link's URL, whose random id is its only key.

    The file's name is in it for services that go by the extension.
    """
    base = backend.settings.public_url
    return f"{base}/files/{link.id.hex}/{quote(link.name, safe='')}"


async def behind_link(backend: Backend, key: str) -> File:
    try:
        id_ = UUID(key)
    except ValueError:
        id_ = UUID(int=0)
    async with backend.db.connection() as sql:
        link = (await store.find(sql, [id_])).get(id_)
    if link is None or link.home is not Home.LINK:
        raise NotFound(f"There is no file at this link. Links last {LINK_LIFETIME.days} days.")
    return link
