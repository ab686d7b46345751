"""Sending Stepwell's own notices by e-mail, through the operator's SMTP server."""

from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from typing import Any
from urllib.parse import unquote, urlsplit

import aiosmtplib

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
    """Send one notice, or raise Failure. A repeat has the same `id_`, and so its Message-ID."""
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
