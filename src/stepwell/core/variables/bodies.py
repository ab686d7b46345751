"""Variables in JSON, XML or a form that a definition spells out stay data.

Only the author's own text is read for its structure, so no value can move a later variable
to another place.
"""

import html
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

from stepwell.core.errors import Failure
from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_items, bounded, to_text
from stepwell.core.variables.resolver import Unresolved, Variables, joined
from stepwell.core.variables.syntax import Path, holds_variable, parse_text, whole_variable

Parts = tuple[str | Path, ...]
Writer = Callable[[Parts, Variables], Iterator[str]]

_JSON_SCALAR = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|true|false")

_JSON_DOCUMENT = re.compile(r'\{\s*".*\}|\[[\s\[{]*".*\]', re.DOTALL)
_XML_DOCUMENT = re.compile(r"<\?xml.*|<([\w:.-]++)(?:.*</\1\s*|[^<>]*/)>", re.DOTALL)
_FORM = re.compile(r"[^\s&=/?]++=[^\s&]*+(?:&[^\s&=]++=[^\s&]*+)++")

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_NAME = re.compile(r"[\w.:-]*")
_XML_MOVES = {
    "text": {"<![CDATA[": "cdata", "<!--": "comment", "<": "tag"},
    "tag": {'"': "double", "'": "single", ">": "text"},
    "double": {'"': "tag"},
    "single": {"'": "tag"},
    "cdata": {"]]>": "text"},
    "comment": {"-->": "text"},
}
"""For each place in a document, the marks that end it and the places that they lead to."""
_XML_MARKS = {
    place: re.compile("|".join(map(re.escape, moves))) for place, moves in _XML_MOVES.items()
}
_NEW_CDATA = "]]><![CDATA["


def syntax_of(content_type: str) -> str | None:
    """Give "JSON", "XML" or "form", or None for a type whose text is left as it is."""
    media_type = content_type.partition(";")[0].strip().lower()
    if re.search(r"[/+-]xml$", media_type):
        return "XML"
    if "json" in media_type:
        return "JSON"
    return "form" if media_type.endswith("x-www-form-urlencoded") else None


def apparent_syntax(template: str) -> str | None:
    """Give the syntax that the author's own text is written in, for a body with no Content-Type."""
    parts = parse_text(template.strip())
    outline = "".join(part if isinstance(part, str) else "0" for part in parts)
    if _XML_DOCUMENT.fullmatch(outline):
        return "XML"
    if _FORM.fullmatch(outline):
        return "form"
    # `[{{level}}]` is more likely a line for people, so a list needs some text in quotes.
    return "JSON" if _JSON_DOCUMENT.fullmatch(outline) else None


def is_spelt_out(body: Json) -> bool:
    """Say whether a body is the author's text with variables in it, and not one whole variable."""
    return holds_variable(body) and not whole_variable(body)


def resolve_body(template: str, syntax: str, variables: Variables) -> str:
    """Fill in each variable as its place in the text needs. Raises Failure."""
    return joined(_WRITERS[syntax](parse_text(template), variables))


def _write_form(parts: Parts, variables: Variables) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str):
            yield part
        elif part.ends_with("urlencode"):
            yield variables.text_of(part)
        else:
            yield quote(variables.text_of(part), safe="", errors="replace")


def _write_json(parts: Parts, variables: Variables) -> Iterator[str]:
    in_quotes = is_escaping = False
    brackets: list[str] = []
    for part in parts:
        if isinstance(part, str):
            for character in part:
                if is_escaping or (in_quotes and character == "\\"):
                    is_escaping = not is_escaping
                elif character == '"':
                    in_quotes = not in_quotes
                elif not in_quotes and character in "[{":
                    brackets.append(character)
                elif not in_quotes and character in "]}":
                    del brackets[-1:]
            yield part
        elif in_quotes:
            # A lone backslash before the variable would undo the escape of its first character.
            yield "\\" * is_escaping + to_text(variables.text_of(part))[1:-1]
            is_escaping = False
        else:
            yield _json_value(part, variables, in_list=brackets[-1:] == ["["])


def _json_value(path: Path, variables: Variables, *, in_list: bool) -> str:
    """Write a variable that stands outside quotes as one JSON value."""
    text, value = variables.text_of(path), variables.read(path, quietly=True)
    if value is None or isinstance(value, Unresolved):
        return "null"
    if in_list and (members := _members_joined_by_commas(path, variables)) is not None:
        return ",".join(map(_json_of, bounded(members)))
    if path.ends_with("json"):
        return text or "null"
    if not path.filters and any(map(is_file_reference, as_items(value)[:1])):
        return "null"
    return _json_of(text) if isinstance(value, str) else text


def _json_of(value: Json) -> str:
    """Write a value as JSON.

    Text that spells a number or a boolean becomes one, since forms and decimal columns give such
    text.
    """
    return value if isinstance(value, str) and _JSON_SCALAR.fullmatch(value) else to_text(value)


def _members_joined_by_commas(path: Path, variables: Variables) -> list[Json] | None:
    """Return the members that `[{{ids | join}}]` asks for, or None for any other variable."""
    if not path.filters or path.filters[-1].name != "join":
        return None
    if any(separator.strip() != "," for separator in path.filters[-1].arguments):
        return None
    return as_items(variables.read(path.before_filter(-1), quietly=True))


def _write_xml(parts: Parts, variables: Variables) -> Iterator[str]:
    place, last = "text", ""
    for part in parts:
        if isinstance(part, str):
            piece, position = part, 0
            while mark := _XML_MARKS[place].search(part, position):
                place, position = _XML_MOVES[place][mark[0]], mark.end()
        else:
            piece = _xml_text(part, variables.text_of(part), place, last)
        last = piece.rstrip()[-1:] or last
        yield piece


def _xml_text(path: Path, text: str, place: str, last: str) -> str:
    """Escape text for its place in XML. `last` is the character before it, spaces aside."""
    if _NOT_IN_XML.search(text):
        raise _unfit(path, "holds a control character, which XML cannot carry")
    if place == "cdata":
        # Brackets on either edge could make "]]>" together with what stands next to them.
        inside = text.replace("]]>", f"]]{_NEW_CDATA}>").replace("\r", "]]>&#13;<![CDATA[")
        return _NEW_CDATA * (last == "]") + inside + _NEW_CDATA * text.endswith("]")
    if place == "tag" and last != "=":
        if not _XML_NAME.fullmatch(text):
            raise _unfit(path, "stands inside a tag, so it must be a name, with no spaces or signs")
        return text
    # A parser would turn these into line feeds and spaces.
    escaped = html.escape(text).replace("\r", "&#13;")
    if place == "text":
        return escaped
    if place == "comment":
        return escaped.replace("-", "&#45;")
    escaped = escaped.replace("\n", "&#10;").replace("\t", "&#9;")
    return f'"{escaped}"' if place == "tag" else escaped


def _unfit(path: Path, cause: str) -> Failure:
    return Failure(
        "invalid_arguments", f"In the body, {{{{{path.text}}}}} {cause}.", is_permanent=True
    )


_WRITERS: dict[str, Writer] = {"JSON": _write_json, "XML": _write_xml, "form": _write_form}
