"""`smtp.send`, `gmail.send` and `outlook.send`."""

import asyncio
import base64
from uuid import uuid4

from stepwell.adapters.mail import submit
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.http import HttpInput
from stepwell.core.tools.mail import Address, GmailInput, MailInput, OutlookInput, SmtpInput
from stepwell.core.tools.mime import compose, message_id
from stepwell.effects.files import Attachment, attachments
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_provider

_SENDING_SECONDS = 120
"""Unless the step has a timeout. An attachment takes longer than most requests."""


async def _prepare(
    given: MailInput, call: ToolCall, sender: str | None, provider: str
) -> tuple[str, list[Attachment]]:
    """The Message-ID, which a repeat shares so that mailboxes can drop it, and the files."""
    named, limit = given.attachments, given.attachment_bytes
    files = await attachments(call.actor, call.notes, named, limit, provider) if named else []
    return message_id(call.idempotency_key or str(uuid4()), sender), files


async def send_by_smtp(given: SmtpInput, call: ToolCall) -> list[Json]:
    assert call.connection
    server = call.connection.definition.smtp
    assert server
    sender, recipients = given.sender or server.sender, given.recipients
    password = await call.connection.secret(server.password_secret)
    id_, files = await _prepare(given, call, sender, "SMTP")
    message = await asyncio.to_thread(compose, given, sender, id_, files, with_bcc=False)
    await call.confirm()
    try:
        refused = await submit(
            call.actor.services.guard,
            server,
            password,
            Address.parse(sender).email,
            recipients,
            message,
            call.timeout or _SENDING_SECONDS,
        )
    except Failure as failure:
        failure.args = (f"Sending through {server.host} failed: {str(failure).rstrip('.')}.",)
        raise
    for address, reply in refused.items():
        call.notes.warn(f"The others got the e-mail, but the server refused {address}: {reply}")
    accepted = [each for each in recipients if each not in refused]
    return [{"messageId": id_, "accepted": accepted, "refused": list(refused)}]


async def send_by_gmail(given: GmailInput, call: ToolCall) -> list[Json]:
    id_, files = await _prepare(given, call, given.sender, "Gmail")
    message = await asyncio.to_thread(compose, given, given.sender, id_, files, with_bcc=True)
    # The upload address takes 35 MB, which is what 25 MB of attachments come to.
    request = HttpInput(
        url="/upload/gmail/v1/users/me/messages/send?uploadType=media",
        method="POST",
        headers={"content-type": "message/rfc822"},
        timeout=None if call.timeout else _SENDING_SECONDS,
    )
    sent = await call_provider("Gmail", request, call, message)
    return [{"messageId": id_, "id": sent.get("id"), "threadId": sent.get("threadId")}]


async def send_by_outlook(given: OutlookInput, call: ToolCall) -> list[Json]:
    id_, files = await _prepare(given, call, given.sender, "Outlook")
    message = {
        "internetMessageId": id_,
        "subject": given.subject,
        "body": {
            "contentType": "HTML" if given.markup else "Text",
            "content": given.markup or given.text or "",
        },
        **({"from": _recipient(given.sender)} if given.sender else {}),
        "toRecipients": list(map(_recipient, given.to)),
        "ccRecipients": list(map(_recipient, given.cc)),
        "bccRecipients": list(map(_recipient, given.bcc)),
        "replyTo": list(map(_recipient, given.reply_to)),
        "attachments": [
            {
                "@odata.type": "#microsoft.graph.fileAttachment",
                "name": file.name,
                "contentType": file.mime,
                "contentBytes": base64.b64encode(file.content).decode(),
            }
            for file in files
        ],
    }
    request = HttpInput(
        url="/me/sendMail",
        method="POST",
        body={"message": message},
        timeout=None if call.timeout else _SENDING_SECONDS,
    )
    await call_provider("Outlook", request, call)
    return [{"messageId": id_}]


def _recipient(text: str) -> Json:
    name, email = Address.parse(text)
    return {"emailAddress": {"address": email, **({"name": name} if name else {})}}
