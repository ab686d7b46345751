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
_ENDS_WITH_PARAMETER = re.compile(r"[?&][^?&=#]++=$")


def resolve_url(template: str, variables: Variables) -> str:
    """Fill in a URL, encoding each variable for its place.

    A variable that begins the URL is the author's choice of address, and is taken as it is.
    """
    parts = _without_absent_parameters(parse_text(template.strip()), variables)
    url, fills_path = "", False
    for position, part in enumerate(parts):
        if isinstance(part, str):
            url += part
            continue
        text = variables.text_of(part)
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


def check_segments(template: str, variables: Variables) -> None:
    """Fail if variables leave a segment of the path empty: `/orders/{{id}}` would be every order.

    No `default` makes a whole segment optional.
    """
    before, empty = "", None
    for position, part in enumerate([*parse_text(template.strip()), "#"]):
        if {"?", "#"} & set(before):
            return
        if isinstance(part, str):
            if empty and part.startswith(tuple("/?#")):
                message = (
                    f"{{{{{empty.text}}}}} is empty, so the request would change something else."
                )
                raise Failure("unsafe_url", message, is_permanent=True)
            before, empty = before + part, None
        elif (text := variables.text_of(part)).replace("/", "").strip():
            before, empty = before + (text if position == 0 else "x"), None
        elif before.endswith("/"):
            empty = part


def _without_absent_parameters(
    parts: tuple[str | Path, ...], variables: Variables
) -> tuple[str | Path, ...]:
    """Leave out each `name={{value | default(null)}}` of the query whose value is null."""
    kept: list[str | Path] = []
    waiting = list(reversed(parts))
    while waiting:
        part = waiting.pop()
        before, after = kept[-1] if kept else None, waiting[-1] if waiting else ""
        if (
            isinstance(part, Path)
            and isinstance(before, str)
            and isinstance(after, str)
            and after[:1] in ("", "&", "#")
            and (name := _ENDS_WITH_PARAMETER.search(before))
            and any("?" in each for each in kept if isinstance(each, str))
            and part.is_optional
            and variables.read(part, quietly=True) is None
        ):
            separator = name[0][0] if after.startswith("&") else ""
            kept[-1] = before[: name.start()] + separator + after.removeprefix("&")
            del waiting[-1:]
        else:
            kept.append(part)
    return tuple(filter(None, kept))


def _begins_path(url: str, rest: tuple[str | Path, ...], variable: Path, text: str) -> bool:
    """Say whether a variable begins the path.

    It does in `https://example.com{{path}}`, and does not in `https://api{{n}}.example.com`.
    """
    host_goes_on = bool(rest) and isinstance(rest[0], str) and not rest[0].startswith(tuple("/?#"))
    if host_goes_on or not _ENDS_WITH_HOST.fullmatch(url):
        return False
    if text and not text.startswith("/"):
        message = f'{{{{{variable.text}}}}} follows the host of the URL, so it must begin with "/".'
        raise Failure("unsafe_url", message)
    return True


def _encode(text: str, safe: str) -> str:
    return quote(text, safe=safe, errors="replace")
