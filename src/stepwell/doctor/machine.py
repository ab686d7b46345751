"""Checks of what this machine can do and reach."""

import asyncio
from urllib.parse import urlsplit
from uuid import uuid4

import aiosmtplib
import httpx

from stepwell.adapters.blobs import one_chunk
from stepwell.adapters.mail import smtp_options
from stepwell.adapters.programs import find_program
from stepwell.adapters.sandbox import bubblewrap
from stepwell.doctor.findings import Caution, Fault
from stepwell.resources.backend import Backend

STORAGE_REMEDY = (
    "See that STEPWELL_STORAGE is a folder that this user may write, "
    "or a bucket that the AWS_* variables give access to."
)
SMTP_REMEDY = "Correct STEPWELL_SMTP_URL. Port 465 usually needs smtps://, and the others smtp://."
API_REMEDY = "Start `stepwell api`, or set STEPWELL_PUBLIC_URL to where people reach it."

_SANDBOX_REMEDY = (
    "Install bubblewrap 0.8 or later, and allow it user namespaces. For containers, see "
    '"The sandbox" in docs/deployment.md. Workers that take runs or jobs need it.'
)


async def storage(backend: Backend) -> str:
    id_ = uuid4()
    await backend.blobs.put(id_, one_chunk(id_.bytes))
    try:
        await backend.blobs.read(id_, 0, len(id_.bytes))
    finally:
        await backend.blobs.delete(id_)
    return "A file can be written, read and deleted."


async def sandbox(backend: Backend) -> str:
    if backend.settings.sandbox == "none":
        raise Caution(
            "Users' code runs with all of the worker's access.",
            "Unset STEPWELL_SANDBOX, unless you trust everyone who can write code.",
        )
    if not (bwrap := find_program("bwrap", "bubblewrap")):
        raise Fault("bubblewrap is not installed.", _SANDBOX_REMEDY)
    process = await asyncio.create_subprocess_exec(
        *bubblewrap.confine(bwrap, 32, None),
        *(str(bubblewrap.PYTHON), "-I", "-S", "-c", "import ssl"),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
        env=bubblewrap.ENVIRONMENT,
    )
    _, errors = await process.communicate()
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Fault(f"It cannot start: {cause}", _SANDBOX_REMEDY)
    return "Python starts in it."


async def smtp(backend: Backend) -> str:
    if not (url := backend.settings.smtp_url):
        return "STEPWELL_SMTP_URL is not set, so notifications are not e-mailed."
    try:
        async with aiosmtplib.SMTP(**smtp_options(url.get_secret_value())) as client:
            await client.noop()
    except aiosmtplib.SMTPAuthenticationError as error:
        raise Fault(f"The server refused the password ({error.code}).", SMTP_REMEDY) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise Fault(f"The server cannot be used: {error}", SMTP_REMEDY) from None
    return "The server lets Stepwell in. No mail was sent."


async def public_url(backend: Backend) -> str:
    url = _without_credentials(backend.settings.public_url)
    try:
        response = await _get(backend, "/readyz")
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise Fault(f"{url} cannot be reached ({type(error).__name__}).", API_REMEDY) from None
    is_json = response.headers.get("Content-Type") == "application/json"
    if not is_json or "postgres" not in (states := response.json()):
        raise Fault(f"{url} answers {response.status_code}, but not as Stepwell.", API_REMEDY)
    if not response.is_success:
        wrong = " and ".join(
            f"{name} is {state}" for name, state in states.items() if state != "ok"
        )
        raise Fault(
            f"The API at {url} says that {wrong}.",
            "See to that service. If it is sound, check the API's own settings.",
        )
    if url.startswith("http://") and urlsplit(url).hostname not in ("localhost", "127.0.0.1"):
        raise Caution(
            f"Keys and passwords travel to {url} in the clear.", "Put TLS in front of it."
        )
    return f"The API is ready at {url}."


async def console(backend: Backend) -> str:
    if not (response := await _get(backend, "/")).is_success:
        raise Caution(
            f"Its page answers {response.status_code}. The API works without it.",
            "In a checkout, run `make install`. Behind a proxy, pass every path on.",
        )
    return "It is served."


async def _get(backend: Backend, path: str) -> httpx.Response:
    async with httpx.AsyncClient(trust_env=False) as client:
        return await client.get(backend.settings.public_url + path)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
