"""Moving a file's content to or from users' code, as base64 and a bounded piece at a time."""

import base64
from uuid import UUID

from pydantic import Field

from stepwell.adapters.blobs import Blobs
from stepwell.core import limits
from stepwell.core.errors import Invalid, TooLarge
from stepwell.core.model import Model
from stepwell.core.phrases import megabytes

_TOO_LARGE = f"One call moves at most {megabytes(limits.FILE_PIECE_BYTES)}."


class Piece(Model):
    offset: int = Field(0, ge=0)
    length: int | None = Field(None, ge=0)

    async def read(self, blobs: Blobs, blob_id: UUID, size: int) -> str:
        end = size if self.length is None else min(size, self.offset + self.length)
        if end - self.offset > limits.FILE_PIECE_BYTES:
            raise TooLarge(f"{_TOO_LARGE} Give an offset and a length, or use open.")
        return base64.b64encode(await blobs.read(blob_id, self.offset, end)).decode()


def content_of(encoded: str) -> bytes:
    try:
        content = base64.b64decode(encoded)
    except ValueError:
        raise Invalid("The content must be bytes or text.") from None
    if len(content) > limits.FILE_PIECE_BYTES:
        raise TooLarge(_TOO_LARGE)
    return content
