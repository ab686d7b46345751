import email
import email.policy
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256

from tests.support.api import unique
from tests.support.mailbox import Mailbox
from tests.support.receiver import Receiver, Reply
from tests.support.tools import connect, error_of, tool

LETTER = {
    "to": "{{trigger.name}} <customer@example.com>",
    "cc": ["sales@example.com"],
    "bcc": "audit@example.com",
    "subject": "Order {{trigger.order}}",
    "text": "Dear {{trigger.name}}",
    "html": '<a title="{{trigger.note}}">{{trigger.note}}</a>',
}
DATA = {"name": "Żółć, Ltd", "order": "7\r\nBcc: other@example.com", "note": '<b>"A" & B</b>'}
ESCAPED = "&lt;b&gt;&quot;A&quot; &amp; B&lt;/b&gt;"
HTML = f'<a title="{ESCAPED}">{ESCAPED}</a>'
PLAIN = {"to": "customer@example.com", "subject": "Hello"}
GMAIL = "/upload/gmail/v1/users/me/messages/send"


@pytest.fixture
def mailbox():
    with closing(Mailbox()) as mailbox:
        yield mailbox


def link_to(api, mailbox, **settings):
    api.apply(mailbox.connection(name := unique("mail"), **settings))
    return name


def test_an_email_arrives_with_its_variables_as_text_and_its_bcc_hidden(api, mailbox):
    run = api.run(tool("send", "smtp.send", LETTER, link_to(api, mailbox)), input=DATA)
    [message], [envelope] = mailbox.messages, mailbox.envelopes
    assert envelope.rcpt_tos == ["customer@example.com", "sales@example.com", "audit@example.com"]
    assert b"audit@" not in envelope.content
    assert (message["Subject"], message["Bcc"]) == ("Order 7 Bcc: other@example.com", None)
    assert [each.display_name for each in message["To"].addresses] == ["Żółć, Ltd"]
    assert message["From"] == "Billing <billing@example.com>"
    assert message.get_body("plain").get_content() == "Dear Żółć, Ltd"
    assert message.get_body("html").get_content() == HTML
    assert run.output("send")[0]["messageId"] == message["Message-ID"]


def test_data_adds_no_recipient_and_no_header(api, mailbox):
    name = link_to(api, mailbox)
    subject = "=?utf-8?q?a=0D=0AX-Added:_1?="
    run = api.run(
        tool("named", "smtp.send", {**PLAIN, "to": "{{trigger.name}} <a@example.com>"}, name),
        tool("coded", "smtp.send", {**PLAIN, "subject": "{{trigger.subject}}"}, name, after=0),
        input={"name": "A <other@example.com>, B", "subject": subject},
    )
    assert "must be one e-mail address" in error_of(run, "named")
    [message] = mailbox.messages
    assert (message["Subject"], message["X-Added"]) == (subject, None)


def test_a_subject_with_no_space_to_fold_at_arrives_whole(api, mailbox):
    letter = {**PLAIN, "subject": "x" * 2000}
    assert api.run(tool("send", "smtp.send", letter, link_to(api, mailbox)))["status"] == "FINISHED"
    assert [message["Subject"] for message in mailbox.messages] == [letter["subject"]]


def test_a_refused_recipient_is_reported_and_only_a_passing_refusal_is_retried(api, mailbox):
    name, retry = link_to(api, mailbox), {"maxAttempts": 2, "minBackoff": 0}
    mailbox.unknown, mailbox.defers = {"gone@example.com"}, {"busy@example.com"}
    run = api.run(
        *(
            tool(id_, "smtp.send", {**PLAIN, "to": to}, name, after=0, retry=retry)
            for id_, to in [
                ("some", ["gone@example.com", "here@example.com"]),
                ("none", "gone@example.com"),
                ("busy", "busy@example.com"),
            ]
        )
    )
    assert run.output("some")[0]["refused"] == ["gone@example.com"]
    assert "550 No such mailbox" in run.step("some")["warnings"][0]
    assert "550 No such mailbox" in error_of(run, "none")
    assert ("451" in error_of(run, "busy"), len(mailbox.deferred)) == (True, 2)


@pytest.fixture
def certificate(tmp_path):
    """A server's TLS context, and its certificate as text."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=mail.test")
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    signed = builder.add_extension(address, critical=False).sign(key, SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    public = signed.public_bytes(pem)
    file = tmp_path / "server.pem"
    file.write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()) + public)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context, public.decode()


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_a_password_is_sent_only_over_tls_to_a_server_that_is_trusted(api, certificate):
    (context, trusted), logins = certificate, []

    def log_in(_server, _session, _envelope, _mechanism, given):
        logins.append(given.password)
        return AuthResult(success=True)

    def step(id_, mailbox, **settings):
        definition = mailbox.connection(unique("mail"), username="billing", passwordSecret=secret)
        del definition["smtp"]["security"]
        api.apply({**definition, "smtp": definition["smtp"] | settings})
        return tool(id_, "smtp.send", PLAIN, definition["name"], after=0)

    secret, asking = (
        api.secret("mail-password"),
        {"authenticator": log_in, "auth_require_tls": False},
    )
    with (
        closing(Mailbox(**asking)) as clear,
        closing(Mailbox(tls_context=context, **asking)) as upgrading,
        closing(Mailbox(ssl_context=context, **asking)) as wrapped,
    ):
        run = api.run(
            step("clear", clear),
            step("untrusted", upgrading),
            step("starttls", upgrading, caCertificate=trusted),
            step("tls", wrapped, security="tls", caCertificate=trusted),
        )
    assert "STARTTLS" in error_of(run, "clear")
    assert "CERTIFICATE_VERIFY_FAILED" in error_of(run, "untrusted")
    assert [len(each.messages) for each in (clear, upgrading, wrapped)] == [0, 1, 1]
    assert logins == [b"mail-password"] * 2


def test_smtp_passes_the_egress_guard(api, mailbox):
    with closing(Receiver("127.0.0.2")) as private:
        port = int(private.url.rpartition(":")[2])
        name = link_to(api, mailbox, host="127.0.0.2", port=port)
        run = api.run(tool("send", "smtp.send", PLAIN, name))
    assert "STEPWELL_EGRESS_ALLOW" in error_of(run, "send")


def test_gmail_is_given_the_whole_message_and_a_retry_keeps_its_id(api, receiver):
    answers = [Reply({"id": "18c", "threadId": "18b"}), Reply(status=503)]
    receiver.routes[GMAIL] = lambda _: answers.pop()
    step = tool("send", "gmail.send", LETTER, connect(api, receiver.url), retry={"minBackoff": 0})
    [sent] = api.run(step, input=DATA).output("send")
    first, message = (
        email.message_from_bytes(each.body, policy=email.policy.default)
        for each in receiver.requests
    )
    request = receiver.requests[1]
    assert (request.query, request.headers["Content-Type"]) == (
        {"uploadType": "media"},
        "message/rfc822",
    )
    assert (message["Bcc"], message.get_body("html").get_content()) == ("audit@example.com", HTML)
    assert sent == {"messageId": first["Message-ID"], "id": "18c", "threadId": "18b"}
    assert message["Message-ID"] == first["Message-ID"]


def test_outlook_is_given_a_graph_message_and_its_refusal_is_explained(api, receiver):
    denied = {"error": {"code": "ErrorAccessDenied", "message": "Access is denied."}}
    answers = [Reply(denied, 403), Reply(b"", 202)]
    receiver.routes["/v1.0/me/sendMail"] = lambda _: answers.pop()
    name = connect(api, f"{receiver.url}/v1.0")
    run = api.run(*(tool(id_, "outlook.send", LETTER, name) for id_ in "ab"), input=DATA)
    message = receiver.requests[0].json["message"]
    assert message["body"] == {"contentType": "HTML", "content": HTML}
    assert message["toRecipients"] == [
        {"emailAddress": {"address": "customer@example.com", "name": "Żółć, Ltd"}}
    ]
    assert message["bccRecipients"] == [{"emailAddress": {"address": "audit@example.com"}}]
    assert run.output("a") == [{"messageId": message["internetMessageId"]}]
    assert error_of(run, "b") == "http_status: Outlook answered 403: Access is denied."
