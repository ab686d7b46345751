"""Searches a run's own file for secrets, before it is copied to where other accounts read."""

import asyncio

from stepwell.core import limits
from stepwell.core.masking import Masker
from stepwell.resources.backend import Backend
from stepwell.resources.files.store import File, Home

_SEARCHED_AT_ONCE = 4 * limits.MIB
_MOST_BYTES_IN_A_CHARACTER = 4


async def holds_a_secret(backend: Backend, masker: Masker, file: File) -> bool:
    """Tell whether a run's own file holds a secret. A file that is shared is not searched."""
    if file.home is not Home.EXECUTION or not masker.secrets:
        return False
    overlap = _MOST_BYTES_IN_A_CHARACTER * masker.longest
    for start in range(0, file.size, _SEARCHED_AT_ONCE):
        end = min(file.size, start + _SEARCHED_AT_ONCE + overlap)
        piece = await backend.blobs.read(file.blob_id, start, end)
        if await asyncio.to_thread(masker.finds_secret_in, piece):
            return True
    return False
