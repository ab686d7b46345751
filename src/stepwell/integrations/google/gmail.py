"""The tool `gmail.send`."""

import asyncio

from stepwell.integrations._mail.message import SENDING_SECONDS, MailInput
from stepwell.plugin import Json, ToolCall, call_api, read


class GmailInput(MailInput):
    """Sends an e-mail from a Gmail account."""

    async def run(self, call: ToolCall) -> Json:
        from stepwell.integrations._mail.mime import compose  # Only a worker needs its library.

        files = await read(call, self.attachments, self.attachment_bytes, "Gmail")
        id_ = self.message_id(call, self.sender)
        message = await asyncio.to_thread(compose, self, self.sender, id_, files, with_bcc=True)
        sent = await call_api(
            call,
            "Gmail",
            method="POST",
            # The upload address takes 35 MB, which is what 25 MB of attachments come to.
            url="/upload/gmail/v1/users/me/messages/send?uploadType=media",
            headers={"content-type": "message/rfc822"},
            content=message,
            timeout=None if call.timeout else SENDING_SECONDS,
        )
        return {"messageId": id_, "id": sent.get("id"), "threadId": sent.get("threadId")}
