"""The tool `smtp.send`."""

import asyncio

from stepwell.integrations._mail.message import SENDING_SECONDS, Address, MailInput
from stepwell.integrations.smtp.connection import Smtp
from stepwell.plugin import Failure, Json, ToolCall, read


class SmtpInput(MailInput):
    """Sends an e-mail through an SMTP server."""

    connection_need = "smtp"

    async def run(self, call: ToolCall) -> Json:
        # Only a worker needs the libraries behind these.
        from stepwell.integrations._mail.mime import compose
        from stepwell.integrations.smtp.client import submit

        server = call.settings(Smtp)
        sender, recipients = self.sender or server.sender, self.recipients
        password = await call.secret(server.password_secret) if server.password_secret else ""
        files = await read(call, self.attachments, self.attachment_bytes, "SMTP")
        id_ = self.message_id(call, sender)
        message = await asyncio.to_thread(compose, self, sender, id_, files, with_bcc=False)
        try:
            refused = await submit(
                call,
                server,
                password,
                Address.parse(sender).email,
                recipients,
                message,
                call.timeout or SENDING_SECONDS,
            )
        except Failure as failure:
            failure.args = (f"Sending through {server.host} failed: {str(failure).rstrip('.')}.",)
            raise
        for address, reply in refused.items():
            call.notes.warn(f"The others got the e-mail, but the server refused {address}: {reply}")
        accepted = [each for each in recipients if each not in refused]
        return {"messageId": id_, "accepted": accepted, "refused": list(refused)}
