"""Writing an e-mail as it is sent.

This uses the older classes of `email`, which write a header as it is given. The newer ones decode
`=?utf-8?q?…?=` in a value, and some releases then write out the line breaks that it held.
"""

import re
from collections.abc import Iterable
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import formataddr, formatdate

from stepwell.integrations._mail.message import Address, MailInput
from stepwell.plugin import Attachment, one_line

_LEAF_TYPE = re.compile(r"(?!multipart/|message/)[\w.+-]+/[\w.+-]+(; ?charset=[\w-]+)?", re.ASCII)
_NEEDS_ENCODING = re.compile(r"=\?|\S{900}")
_POLICY = compat32.clone(linesep="\r\n")


def compose(
    given: MailInput, sender: str | None, id_: str, files: Iterable[Attachment], *, with_bcc: bool
) -> bytes:
    """Return the e-mail as MIME.

    `with_bcc` is for a service that takes its recipients from the headers, and removes Bcc.
    """
    texts = {"plain": given.text, "html": given.markup}
    bodies = [_text(text, subtype) for subtype, text in texts.items() if text] or [
        _text("", "plain")
    ]
    message = bodies[0] if len(bodies) == 1 else MIMEMultipart("alternative", None, bodies)
    if attached := list(map(_attachment, files)):
        message = MIMEMultipart("mixed", None, [message, *attached])
    for header, addresses in (
        ("From", [sender] if sender else []),
        ("To", given.to),
        ("Cc", given.cc),
        ("Bcc", given.bcc if with_bcc else []),
        ("Reply-To", given.reply_to),
    ):
        if addresses:
            message[header] = ", ".join(formataddr(Address.parse(each)) for each in addresses)
    # Plain text is folded only at spaces, and servers refuse a line that is too long.
    is_plain = given.subject.isascii() and not _NEEDS_ENCODING.search(given.subject)
    subject = Header(given.subject, "us-ascii" if is_plain else "utf-8", header_name="Subject")
    message["Subject"] = subject.encode()
    message["Date"], message["Message-ID"] = formatdate(usegmt=True), id_
    return message.as_bytes(policy=_POLICY)


def _text(text: str, subtype: str) -> Message:
    return MIMEText(text.encode(errors="replace").decode(), subtype, "utf-8")


def _attachment(file: Attachment) -> Message:
    part = MIMEApplication(file.content)
    if _LEAF_TYPE.fullmatch(file.mime):
        part.replace_header("Content-Type", file.mime)
    part.add_header("Content-Disposition", "attachment", filename=one_line(file.name))
    return part
