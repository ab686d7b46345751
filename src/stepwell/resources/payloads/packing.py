"""Compresses JSON with zstd, in frames that can each be read without the others."""

import json
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from cramjam import zstd

from stepwell.core.jsonvalue import encode
from stepwell.core.outline import Outline, outline_of

FRAME_BYTES = 256 * 1024
SMALL_BYTES = 16 * 1024
"""JSON up to this size is always read whole, so it needs no preview or layout."""
PREVIEW_BYTES = 1000
_WORTH_COMPRESSING = 1024
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
"""How every frame begins, and no JSON does."""


def compressed(data: bytes) -> bytes:
    return data if len(data) < _WORTH_COMPRESSING else _frame(data)


def decompressed(stored: bytes) -> bytes:
    return bytes(zstd.decompress(stored)) if stored.startswith(_ZSTD_MAGIC) else stored


def _frame(data: bytes) -> bytes:
    return bytes(zstd.compress(data, level=3))


@dataclass(frozen=True)
class Layout:
    """Where the frames of a large payload lie, and where its members lie in its JSON."""

    frame_offsets: list[int]
    """The start of each frame, and then the end of the last."""
    outline: Outline

    def as_bytes(self) -> bytes:
        return compressed(encode([self.frame_offsets, self.outline]))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        frame_offsets, outline = json.loads(decompressed(stored))
        return cls(frame_offsets, Outline.from_json(outline))


@dataclass(frozen=True)
class Packed:
    """JSON in the form in which it is stored."""

    shown: bytes
    size: int
    member_count: int | None = None
    preview: bytes | None = None
    layout: bytes | None = None


def pack(data: bytes) -> Packed:
    if len(data) <= SMALL_BYTES:
        return Packed(compressed(data), len(data))
    frames = [_frame(data[at : at + FRAME_BYTES]) for at in range(0, len(data), FRAME_BYTES)]
    layout = Layout([0, *accumulate(map(len, frames))], outline_of(data))
    return Packed(
        b"".join(frames), len(data), layout.outline.length, data[:PREVIEW_BYTES], layout.as_bytes()
    )
