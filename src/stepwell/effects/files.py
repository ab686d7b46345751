"""Materializing file references. Each use is checked against the executor, and noted."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from uuid import uuid4

from stepwell.adapters.blobs import one_chunk
from stepwell.core import limits
from stepwell.core.errors import Failure, Forbidden, Invalid
from stepwell.core.file_references import ClaimedFile
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.notes import Notes
from stepwell.core.phrases import megabytes
from stepwell.effects.actor import Actor
from stepwell.resources.change import Change
from stepwell.resources.files import store
from stepwell.resources.files.secrets import holds_a_secret
from stepwell.resources.files.service import LINK_LIFETIME, FileUser, note_use, url_of
from stepwell.resources.files.store import File, Home
from stepwell.resources.projects.service import Editor
from stepwell.resources.storage.content import Received, receive

IMAGE_BYTES = 50 * limits.MIB

_transcoding = asyncio.Semaphore(1)
"""A lock for converting one image at a time, since a large one takes hundreds of megabytes."""


@dataclass(frozen=True)
class Attachment:
    name: str
    mime: str
    content: bytes


async def file_user(actor: Actor) -> FileUser:
    return FileUser(await actor.executor(), actor.root_id)


async def attachments(
    actor: Actor, notes: Notes, references: Sequence[Json], limit: int, whose_limit: str
) -> list[Attachment]:
    """Read files that may come to `limit` bytes in all. Raises Failure.

    `whose_limit` is for the message, and names the service that sets the limit.
    """
    user, claims = await file_user(actor), list(map(ClaimedFile.of, references))
    files = await _found(actor, user, claims)
    _check_size(files, limit, whose_limit)
    attached = []
    for file in files:
        content = await actor.backend.blobs.read(file.blob_id, 0, file.size)
        attached.append(Attachment(file.name, file.mime, content))
        note_use(notes, file, "attachment")
    return attached


async def public_link(actor: Actor, notes: Notes, reference: Json, *, as_jpeg: bool = False) -> str:
    """Return a URL at which anyone can read the file for 7 days.

    A repeat or a retry renews the link, and gets the same URL.
    """
    backend, user, claim = actor.backend, await file_user(actor), ClaimedFile.of(reference)
    assert actor.root_id
    [file] = await _found(actor, user, [claim])
    origin = f"{file.id}{'/jpeg' * as_jpeg}"
    async with backend.db.connection() as sql:
        link = await store.find_link(sql, actor.root_id, origin)
    jpeg = await _transcoded(actor, file) if as_jpeg and not link else None
    link = link or replace(file, id=uuid4(), home=Home.LINK, home_id=actor.root_id, path=origin)
    async with backend.db.transaction() as sql:
        await user.files(sql, [claim], to_copy=True)
        if jpeg:
            await jpeg.keep(sql)
            name = f"{PurePosixPath(file.name).stem}.jpg"
            link = replace(link, name=name, mime="image/jpeg", size=jpeg.size, blob_id=jpeg.blob_id)
        await store.add(sql, link, lasting=LINK_LIFETIME)
    note_use(notes, file, "public link to a JPEG" if as_jpeg else "public link")
    return url_of(backend, link)


async def save_in_project(
    change: Change, actor: Actor, user: FileUser, claim: ClaimedFile, project: str, place: str
) -> File:
    assert actor.cause
    if actor.masker.secrets_in(encode(place)):
        raise Invalid("A file's path may not hold a secret.")
    editor = await Editor.of(change, project, user.account, actor.cause)
    [source] = await user.files(change.sql, [claim], to_copy=True)
    if await holds_a_secret(actor.backend, actor.masker, source):
        raise Invalid(f'The content for "{place}" holds a secret, which no project may keep.')
    return await editor.save(source, place)


async def _found(actor: Actor, user: FileUser, claims: Sequence[ClaimedFile]) -> list[File]:
    try:
        async with actor.backend.db.connection() as sql:
            return await user.files(sql, claims)
    except Forbidden as refusal:
        raise Failure("no_access", str(refusal), is_permanent=True) from None


def _check_size(files: Sequence[File], limit: int, whose_limit: str) -> None:
    if (size := sum(file.size for file in files)) > limit:
        subject = f"'{files[0].name}' is" if len(files) == 1 else f"The {len(files)} files come to"
        message = (
            f"{subject} {size / limits.MIB:.1f} MB ({size:,} bytes), "
            f"and the limit for {whose_limit} is {megabytes(limit)}."
        )
        raise Failure("file_too_large", message, is_permanent=True)


async def _transcoded(actor: Actor, file: File) -> Received:
    from stepwell.adapters.images import to_jpeg

    _check_size([file], IMAGE_BYTES, "making a JPEG")
    async with _transcoding:
        content = await actor.backend.blobs.read(file.blob_id, 0, file.size)
        try:
            jpeg = await asyncio.to_thread(to_jpeg, content)
        except ValueError as error:
            message = f"'{file.name}' cannot be turned into a JPEG: {error}."
            raise Failure("invalid_image", message, is_permanent=True) from None
    return await receive(actor.backend, one_chunk(jpeg))
