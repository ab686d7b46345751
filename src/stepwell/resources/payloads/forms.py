"""Turns a payload's JSON into its row and its blob, and back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stepwell.adapters.keyring import Keyring
from stepwell.core import limits
from stepwell.core.jsonvalue import encode
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.resources.backend import Backend
from stepwell.resources.payloads import filing
from stepwell.resources.payloads.packing import Layout, compressed, decompressed, pack
from stepwell.resources.payloads.sealing import Contents
from stepwell.resources.payloads.store import NewPayload, PayloadRow

_WORTH_A_BLOB = 256 * 1024
"""The compressed size up to which a row is cheaper than a blob."""
_NONCE = bytes(12)
"""Each blob has a key of its own that encrypts once, so the nonce need not vary."""


@dataclass(frozen=True)
class Draft:
    """A payload that has been searched for secrets, and is ready to be stored."""

    id: UUID
    contents: Contents
    gaps: bytes | None

    @property
    def may_need_a_blob(self) -> bool:
        """Whether it is too large to be inline, so that no record ever depends on file storage."""
        return len(self.contents.data) > limits.RECORD_BYTES


def stored_forms(
    drafts: Sequence[Draft], masker: Masker, keyring: Keyring, may_use_blobs: bool
) -> list[tuple[NewPayload, bytes]]:
    """Return each payload's row, and the content of its blob if the row names one."""
    return [_stored_form(draft, masker, keyring, may_use_blobs) for draft in drafts]


def _stored_form(
    draft: Draft, masker: Masker, keyring: Keyring, may_use_a_blob: bool
) -> tuple[NewPayload, bytes]:
    """A blob is the masked copy's frames and then, if there are secrets, the encrypted original.

    Its key is sealed in the row, so rotating the instance's key rewrites no blob.
    """
    contents = draft.contents
    data = contents.data
    packed = pack(encode(masker.value(json.loads(data))) if contents.secrets else data)
    original = compressed(data) if contents.secrets else b""
    is_large = packed.size > limits.RECORD_BYTES and len(packed.shown) > _WORTH_A_BLOB
    blob = packed.shown if may_use_a_blob and is_large else b""
    if blob and original:
        key = AESGCM.generate_key(256)
        blob, original = blob + AESGCM(key).encrypt(_NONCE, original, None), key
    sealed = replace(contents, data=original).sealed(keyring) if original else None
    row = NewPayload(draft.id, packed, draft.gaps, sealed, keyring.current_id if sealed else None)
    if blob:
        row = replace(row, packed=replace(packed, shown=b""), blob_id=uuid4(), blob_size=len(blob))
    return row, blob


async def opened(backend: Backend, row: PayloadRow) -> Contents:
    """Return a stored payload's JSON, with its secrets if the row is encrypted."""
    blob = b""
    if row.blob_id and row.blob_size and row.layout:
        middle = Layout.from_bytes(row.layout).frame_offsets[-1]
        start, end = (middle, row.blob_size) if row.key_id else (0, middle)
        blob = await filing.read(backend.blobs, row.blob_id, start, end)
    return await off_the_loop(lambda: _contents_of(row, blob, backend.keyring), row.size)


def _contents_of(row: PayloadRow, blob: bytes, keyring: Keyring) -> Contents:
    if not row.key_id:
        return Contents(decompressed(blob or row.data), [])
    contents = Contents.unsealed(keyring, row.data, row.key_id)
    data = AESGCM(contents.data).decrypt(_NONCE, blob, None) if blob else contents.data
    return replace(contents, data=decompressed(data))
