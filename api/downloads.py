"""Sending users' files as downloads, whole or by range."""

import re
from urllib.parse import quote
from uuid import UUID

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from stepwell.core.errors import OutOfRange
from stepwell.resources.backend import Backend
from stepwell.resources.files.store import File


def headers_for(name: str, mime: str, size: int) -> dict[str, str]:
    """Return headers that make a browser save the file, and never run it as a page of this site."""
    return {
        "Content-Type": mime,
        "Content-Length": str(size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }


async def download(
    backend: Backend,
    request: Request,
    blob_id: UUID,
    name: str,
    mime: str,
    size: int,
    tag: str | None = None,
) -> Response:
    part = _byte_range(request.headers.get("range", ""), size)
    start, end = part or (0, size)
    headers = {
        **headers_for(name, mime, end - start),
        "Accept-Ranges": "bytes",
        "ETag": f'"{tag or blob_id.hex}"',
        **({"Content-Range": f"bytes {start}-{end - 1}/{size}"} if part else {}),
    }
    chunks = await backend.blobs.open(blob_id, start, start if request.method == "HEAD" else end)
    return StreamingResponse(chunks, 206 if part else 200, headers)


async def download_of(backend: Backend, request: Request, file: File) -> Response:
    return await download(backend, request, file.blob_id, file.name, file.mime, file.size)


def _byte_range(header: str, size: int) -> tuple[int, int] | None:
    """Return the start and end of a single range of bytes, or None to send the whole file.

    HTTP lets a server answer any other kind of range with the whole file.
    """
    match = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{0,18})", header.strip())
    if not match or match[0] == "bytes=-":
        return None
    start = int(match[1]) if match[1] else max(0, size - int(match[2]))
    end = min(size, int(match[2]) + 1) if match[1] and match[2] else size
    if start >= end:
        raise OutOfRange(f"The range is not within the file's {size} bytes.")
    return start, end
