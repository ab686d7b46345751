"""Holding a large answer on disk until there is room for it in memory."""

import tempfile
import weakref

_MOST_IN_MEMORY = 256 * 1024


class Spool:
    """Bytes that move to a file with no name once they are many. The file goes with this object."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def write(self, chunk: bytes) -> None:
        self._size += self._file.write(chunk)

    def __bytes__(self) -> bytes:
        self._file.seek(0)
        return self._file.read()
