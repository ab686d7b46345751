"""Variables in Slack's markup stay text: they cannot mention anyone or disguise a link."""

import html
from typing import Annotated
from urllib.parse import quote

from stepwell.plugin import Markup

_KEPT_IN_TARGET = "%/:?=&#@!$'()*+,;[]"


def _escape(value: str, before: str) -> str:
    """Escape a variable's value, given the text before it.

    Mentions and links are `<TARGET|LABEL>`. Only the author opens one, or says what it is.
    """
    if before.rfind("<") > max(before.rfind(">"), before.rfind("|")):
        value = quote(value, safe=_KEPT_IN_TARGET, errors="replace")
        if before.endswith("<"):
            value = quote(value[:1], safe="%") + value[1:]
    return html.escape(value, quote=False)


Mrkdwn = Annotated[str, Markup("slack", _escape)]
