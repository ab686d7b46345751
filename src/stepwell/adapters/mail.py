"""Sending e-mail over SMTP: notices through the operator's server, and users' through theirs."""

import asyncio
import ssl
from contextlib import ExitStack, suppress
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from typing import Any
from urllib.parse import unquote, urlsplit

import aiosmtplib

from stepwell.adapters.egress.guard import Guard
from stepwell.adapters.egress.http import explained
from stepwell.core.definitions.connection import Smtp
from stepwell.core.errors import Failure

_PORTS = {"smtp": 587, "smtps": 465}


def smtp_options(url: str) -> dict[str, Any]:
    server = urlsplit(url)
    is_tls = server.scheme == "smtps"
    return {
        "hostname": server.hostname,
        "port": server.port or _PORTS[server.scheme],
        "username": server.username and unquote(server.username),
        "password": server.password and unquote(server.password),
        "use_tls": is_tls,
        # A password is never sent in the clear. Without one, TLS is used if it is offered.
        "start_tls": True if server.username and not is_tls else None,
        "timeout": 30,
    }


async def send_mail(
    url: str, sender: str, recipient: str, subject: str, body: str, id_: str
) -> None:
    """Raises Failure. The same `id_` gives the same Message-ID, so a repeat can be recognised."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, recipient, subject
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{id_}@{parseaddr(sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body)
    try:
        await aiosmtplib.send(message, **smtp_options(url))
    except aiosmtplib.SMTPRecipientsRefused as error:
        code = error.recipients[0].code
        raise Failure(
            "mail_refused",
            f"The SMTP server refused the recipient ({code}).",
            is_permanent=code >= 500,
        ) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        raise Failure("mail_failed", f"The e-mail was not sent: {error}") from None


async def submit(
    guard: Guard,
    server: Smtp,
    password: str,
    sender: str,
    recipients: list[str],
    message: bytes,
    timeout: float,
) -> dict[str, str]:
    """Gives the recipients that were refused while others were not, and why. Raises Failure."""
    context = await asyncio.to_thread(ssl.create_default_context, cadata=server.ca_certificate)
    with ExitStack() as closing:
        async with explained(timeout):
            client = aiosmtplib.SMTP(
                sock=await guard.open_socket(server.host, server.port_number),
                hostname=server.host,
                username=server.username,
                password=password or None,
                use_tls=server.security == "tls",
                start_tls=server.security == "starttls",
                tls_context=context,
                timeout=None,
            )
            closing.callback(client.close)
            try:
                await client.connect()
                refused, _ = await client.sendmail(sender, recipients, message)
            except aiosmtplib.SMTPException as error:
                raise _failure_of(error) from None
        with suppress(aiosmtplib.SMTPException, OSError):  # The message is sent, come what may.
            await client.quit(timeout=2)
    return {address: f"{reply.code} {reply.message}" for address, reply in refused.items()}


def _failure_of(error: aiosmtplib.SMTPException) -> Failure:
    replies = error.recipients if isinstance(error, aiosmtplib.SMTPRecipientsRefused) else [error]
    if isinstance(first := replies[0], aiosmtplib.SMTPResponseException):
        message = f"the server answered {first.code} {first.message}"
        return Failure("mail_refused", message, is_permanent=first.code >= 500)
    return Failure("mail_failed", str(error))
