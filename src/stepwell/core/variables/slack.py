"""Variables in Slack's markup stay text: they cannot mention anyone or disguise a link."""

import html
from urllib.parse import quote

from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import parse_text

_KEPT_IN_TARGET = "%/:?=&#@!$'()*+,;[]"


def resolve_slack_text(template: str, variables: Variables) -> str:
    """Mentions and links are `<TARGET|LABEL>`. Only the author opens one, or says what it is."""
    text = ""
    for part in parse_text(template):
        if isinstance(part, str):
            text += part
            continue
        value = variables.text_of(part)
        if text.rfind("<") > max(text.rfind(">"), text.rfind("|")):
            value = quote(value, safe=_KEPT_IN_TARGET, errors="replace")
            if text.endswith("<"):
                value = quote(value[:1], safe="%") + value[1:]
        text += html.escape(value, quote=False)
    return text
