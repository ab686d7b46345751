"""A real SMTP server on loopback."""

import email
import email.policy
import socket

from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self, **options):
        """`options` are those of aiosmtpd, such as for TLS and passwords."""
        self.messages = []
        self.envelopes = []
        self.unknown = set()
        """Recipients that are refused for good."""
        self.deferred = []
        self.defers = set()
        """Recipients that get a temporary refusal."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.port = port
        self.url = f"smtp://127.0.0.1:{port}"
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=port,
            server_hostname="mail.test",
            ready_timeout=30,
            **options,
        )
        self._controller.start()

    async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
        if address in self.unknown:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        if self.defers & set(envelope.rcpt_tos):
            self.deferred += envelope.rcpt_tos
            return "451 Try again later"
        self.envelopes.append(envelope)
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    def to(self, address):
        return [message for message in self.messages if message["To"] == address]

    def connection(self, name, **settings):
        """The definition of a connection to it."""
        smtp = {"host": "127.0.0.1", "port": self.port, "from": "Billing <billing@example.com>"}
        return {"kind": "Connection", "name": name, "smtp": smtp | {"security": "none"} | settings}

    def close(self):
        self._controller.stop()
