"""The arguments that every tool which sends e-mail takes."""

import re
from contextlib import suppress
from typing import Annotated, ClassVar, NamedTuple, Self
from uuid import uuid4

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stepwell.plugin import Files, Html, ToolCall, ToolInput, as_items, one_line

SENDING_SECONDS = 120
"""The timeout for sending, unless the step has one. Attachments make a request slow."""

_MOST_RECIPIENTS = 500
_LONGEST_ADDRESS = 500
_NAMED = re.compile(r"([^<>]*)<([^<>]*)>")
_ADDRESS = re.compile(r"([A-Za-z0-9!#$%&'*+/=?^_`{|}~.-]{1,64})@([\w.-]{1,253})")


class Address(NamedTuple):
    name: str
    email: str

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read exactly one address, so that a variable in a name cannot add a recipient."""
        named = _NAMED.fullmatch(text := text.strip())
        name, email = (named[1].strip(), named[2].strip()) if named else ("", text)
        is_quoted = name.startswith('"') and name.endswith('"')
        is_list = not is_quoted and "@" in name and bool({",", ";"} & set(name))
        parts = _ADDRESS.fullmatch(email)
        if parts and not is_list and len(text) <= _LONGEST_ADDRESS and "\n" not in text:
            with suppress(UnicodeError):
                domain = parts[2].encode("idna").decode()
                return cls(one_line(name[1:-1] if is_quoted else name), f"{parts[1]}@{domain}")
        raise ValueError(
            "this must be one e-mail address, such as billing@example.com or "
            "Billing <billing@example.com>. Give several as a list."
        )


def _check_address(text: str) -> str:
    Address.parse(text)
    return text


AddressText = Annotated[str, AfterValidator(_check_address)]
Addresses = Annotated[
    list[AddressText],
    Field(max_length=_MOST_RECIPIENTS),
    BeforeValidator(as_items, json_schema_input_type=list[str] | str),
]


class MailInput(ToolInput):
    connection_need: ClassVar[str] = "http"
    authors_keys = ("html", "trustedHtml")
    fixed_together = ("to", "cc", "bcc")
    attachment_bytes: ClassVar[int] = 25 * 1024 * 1024

    to: Addresses
    cc: Addresses = []
    bcc: Addresses = []
    reply_to: Addresses = []
    sender: AddressText | None = Field(None, alias="from")
    """The sender's address. Left out, it is the connection's own."""
    subject: Annotated[str, Field(max_length=2000), AfterValidator(one_line)]
    text: str | None = None
    html: Html | None = None
    trusted_html: str | None = None
    """Markup that an earlier step built, in place of `html`. Its variables are not escaped."""
    attachments: Files = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.html is not None and self.trusted_html is not None:
            raise ValueError('give "html" or "trustedHtml", not both.')
        if not self.recipients:
            raise ValueError('there is no address in "to", "cc" or "bcc".')
        return self

    @property
    def markup(self) -> str | None:
        return self.html or self.trusted_html

    @property
    def recipients(self) -> list[str]:
        everyone = [*self.to, *self.cc, *self.bcc]
        return list(dict.fromkeys(Address.parse(each).email for each in everyone))

    @staticmethod
    def message_id(call: ToolCall, sender: str | None) -> str:
        """Make the Message-ID, which a repeat of the call shares so that mailboxes can drop it."""
        domain = Address.parse(sender).email.rpartition("@")[2] if sender else "stepwell.invalid"
        key = call.idempotency_key or str(uuid4())
        return f"<{re.sub('[^A-Za-z0-9-]', '', key)}@{domain}>"
