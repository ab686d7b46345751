"""The exchange with an SMTP server."""

import asyncio
import ssl
from contextlib import ExitStack, suppress

import aiosmtplib

from stepwell.integrations.smtp.connection import Smtp
from stepwell.plugin import Failure, ToolCall


async def submit(
    call: ToolCall,
    server: Smtp,
    password: str,
    sender: str,
    recipients: list[str],
    message: bytes,
    timeout: float,
) -> dict[str, str]:
    """Send a message, and return why any recipient was refused while others were not."""
    context = await asyncio.to_thread(ssl.create_default_context, cadata=server.ca_certificate)
    with ExitStack() as closing:
        async with call.connect(server.host, server.port_number, timeout) as sock:
            client = aiosmtplib.SMTP(
                sock=sock,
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
