"""The tool `outlook.send`."""

import base64

from stepwell.integrations._mail.message import SENDING_SECONDS, Address, MailInput
from stepwell.plugin import Attachment, Json, ToolCall, call_api, read


class OutlookInput(MailInput):
    """Sends an e-mail from an Outlook or Microsoft 365 account."""

    attachment_bytes = 3 * 1024 * 1024

    async def run(self, call: ToolCall) -> Json:
        files = await read(call, self.attachments, self.attachment_bytes, "Outlook")
        id_ = self.message_id(call, self.sender)
        message = {
            "internetMessageId": id_,
            "subject": self.subject,
            "body": {
                "contentType": "HTML" if self.markup else "Text",
                "content": self.markup or self.text or "",
            },
            **({"from": _recipient(self.sender)} if self.sender else {}),
            "toRecipients": list(map(_recipient, self.to)),
            "ccRecipients": list(map(_recipient, self.cc)),
            "bccRecipients": list(map(_recipient, self.bcc)),
            "replyTo": list(map(_recipient, self.reply_to)),
            "attachments": list(map(_attachment, files)),
        }
        await call_api(
            call,
            "Outlook",
            method="POST",
            url="/me/sendMail",
            body={"message": message},
            timeout=None if call.timeout else SENDING_SECONDS,
        )
        return {"messageId": id_}


def _recipient(text: str) -> Json:
    name, email = Address.parse(text)
    return {"emailAddress": {"address": email, **({"name": name} if name else {})}}


def _attachment(file: Attachment) -> Json:
    return {
        "@odata.type": "#microsoft.graph.fileAttachment",
        "name": file.name,
        "contentType": file.mime,
        "contentBytes": base64.b64encode(file.content).decode(),
    }
