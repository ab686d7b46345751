"""Variables in a URL stay data: they cannot change its host, climb its path or add to its query."""

import re
from urllib.parse import quote

from stepwell.core.errors import Failure
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Path, parse_text

KEPT = _KEPT_IN_HOST, _KEPT_IN_PATH, _KEPT_IN_QUERY = (":", "/", "")
"""The characters that are not encoded. Masking knows a secret in each of these forms."""

_IN_PATH = re.compile(r"[^/]*//[^/]*/|/(?!/)")
_ENDS_WITH_HOST = re.compile(r"[^/]*//[^/]*[\w\]]")


def resolve_url(template: str, variables: Variables, *, is_a_change: bool = False) -> str:
    """A variable that begins the URL is the author's choice of address, and is taken as it is."""
    parts = parse_text(template.strip())
    url, fills_path = "", False
    for position, part in enumerate(parts):
        if isinstance(part, str):
            url += part
            continue
        text = variables.text_of(part)
        if is_a_change and not text and _is_a_segment(url, parts[position + 1 :]):
            message = f"{{{{{part.text}}}}} is empty, so the request would change something else."
            raise Failure("unsafe_url", message, is_permanent=True)
        if position == 0:
            url = text.strip()
        elif part.ends_with("urlencode"):
            fills_path |= not {"?", "#"} & set(url)
            url += text
        elif "?" in url or "#" in url:
            url += _encode(text, _KEPT_IN_QUERY)
        elif _IN_PATH.match(url) or _begins_path(url, parts[position + 1 :], part, text):
            url += _encode(text, _KEPT_IN_PATH)
            fills_path = True
        else:
            url += _encode(text, _KEPT_IN_HOST)
    if fills_path and {".", ".."} & set(re.split("[?#]", url, maxsplit=1)[0].split("/")):
        raise Failure("unsafe_url", 'A variable puts a "." or ".." segment in the path of the URL.')
    return url


def _is_a_segment(url: str, rest: tuple[str | Path, ...]) -> bool:
    """As in `/orders/{{id}}`, which without its id would be every order."""
    is_last = not rest or (isinstance(rest[0], str) and rest[0].startswith(tuple("/?#")))
    return is_last and url.endswith("/") and not {"?", "#"} & set(url)


def _begins_path(url: str, rest: tuple[str | Path, ...], variable: Path, text: str) -> bool:
    """True for `https://example.com{{path}}`, and false for `https://api{{n}}.example.com`."""
    host_goes_on = bool(rest) and isinstance(rest[0], str) and not rest[0].startswith(tuple("/?#"))
    if host_goes_on or not _ENDS_WITH_HOST.fullmatch(url):
        return False
    if text and not text.startswith("/"):
        message = f'{{{{{variable.text}}}}} follows the host of the URL, so it must begin with "/".'
        raise Failure("unsafe_url", message)
    return True


def _encode(text: str, safe: str) -> str:
    return quote(text, safe=safe, errors="replace")
