"""Steps send e-mail through an SMTP server, which a connection names under `smtp`."""

from stepwell.integrations.smtp.connection import Smtp
from stepwell.integrations.smtp.tools import SmtpInput
from stepwell.plugin import Integration

INTEGRATION = Integration(tools={"smtp.send": SmtpInput}, connections={"smtp": Smtp}, icon="mail")
