"""Turning a step's `with` into a tool's arguments, so that a request is the one that was meant."""

from collections.abc import Iterator
from contextlib import suppress

from stepwell.core.errors import Failure, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import MASK, holds_mask
from stepwell.core.tools.base import Tool
from stepwell.core.tools.fields import fill
from stepwell.core.tools.marks import FieldKind
from stepwell.core.variables.bodies import apparent_syntax, is_spelt_out, resolve_body, syntax_of
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.strictly import explain_gap
from stepwell.core.variables.syntax import (
    Path,
    holds_variable,
    mentions_in,
    parse_text,
    whole_variable,
)
from stepwell.core.variables.urls import check_segments

READING_METHODS = ("GET", "HEAD")

_CONTENT_TYPES = {
    "JSON": "application/json",
    "XML": "application/xml",
    "form": "application/x-www-form-urlencoded",
}


def arguments_for(
    tool: Tool, template: dict[str, Json], variables: Variables, *, only_reads: bool = False
) -> dict[str, Json]:
    """Fill in the variables. `only_reads` is for a request that changes nothing, such as a poll.

    Raises Failure.
    """
    targets = {key: template[key] for key in tool.target_keys if key in template}
    if targets and not only_reads:
        method = tool.method_for(variables.resolve(template.get("method")))
        if method not in READING_METHODS:
            _check_targets(tool, targets, variables, method)
    present = _without_absent(targets, variables)
    template = {
        key: present.get(key, each)
        for key, each in template.items()
        if key in present or key not in targets
    }
    _warn_of_masks(template, variables)
    if is_spelt_out(body := template.get("body")):
        content_type = tool.content_type_for(variables.resolve(template.get("headers")))
        if syntax := syntax_of(content_type) if content_type else _untyped_syntax(tool, body):
            arguments = fill(tool.marks, {**template, "body": None}, variables)
            return {**arguments, "body": resolve_body(str(body), syntax, variables)}
    return fill(tool.marks, template, variables)


def body_warnings(tool: Tool, template: dict[str, Json]) -> Iterator[Problem]:
    """Warn, on saving, of JSON, XML or a form that is spelt out and has no Content-Type."""
    body, headers = template.get("body"), template.get("headers")
    if not holds_variable(body) or holds_variable(headers) or tool.content_type_for(headers):
        return
    with suppress(ValueError):  # A variable that cannot be read is an error already.
        if syntax := _untyped_syntax(tool, body):
            message = (
                "the Content-Type is missing, so this body is sent as text/plain. "
                f'Add "headers: {{Content-Type: {_CONTENT_TYPES[syntax]}}}".'
            )
            yield Problem(("body",), message, is_warning=True)


def _untyped_syntax(tool: Tool, body: Json) -> str | None:
    """Return the syntax of a spelt-out body with no Content-Type, if the tool takes that header."""
    takes_one = tool.content_type_for({"content-type": "text/plain"}) == "text/plain"
    is_request = takes_one and "headers" in tool.schema.get("properties", {})
    return apparent_syntax(body) if is_request else None


def _warn_of_masks(template: Json, variables: Variables) -> None:
    for path in (path for mention in mentions_in(template) for path in mention.paths()):
        if path.root != "secrets" and holds_mask(variables.look_up(path, quietly=True)):
            variables.notes.warn(
                f"{{{{{path.text}}}}} holds {MASK}, and is sent as it is. A secret from another "
                "account's work arrives like that: grant the secret, and read it by name."
            )


def _check_targets(tool: Tool, targets: dict[str, Json], variables: Variables, method: str) -> None:
    """Fail if a variable in the URL has no value.

    Without one of its filters, a request would change more than its author meant.
    """
    for path, can_be_left_out in _variables_in(tool, targets):
        if gap := explain_gap(path, variables, in_members=True):
            variables.resolve(targets)  # A field of several items has another cure, and fails here.
            if variables.gap_carried_by(path):
                cure = 'If that value may be missing, give it a "default" where it is put in.'
            elif can_be_left_out:
                cure = 'If it is an optional parameter, write "| default(null)" after its path.'
            else:
                cure = "If it may be missing, put a condition or a filter before this step."
            message = (
                f"{gap}. Without it, this {method} could change more than was meant, so nothing "
                f"was sent. {cure}"
            )
            raise Failure("unsafe_url", message, is_permanent=True)
    for location, kind, text in tool.marks.among(targets):
        if kind is FieldKind.URL and location == ("url",) and holds_variable(text):
            check_segments(text, variables)


def _variables_in(tool: Tool, targets: dict[str, Json]) -> Iterator[tuple[Path, bool]]:
    """Yield each variable, and whether it stands in a parameter that the request can do without."""
    required = tool.schema.get("required", ())
    for mention in mentions_in(targets):
        is_optional = mention.location[0] not in required
        for part in parse_text(mention.text):
            if isinstance(part, Path):
                yield part, is_optional
            elif mention.location == ("url",) and "?" in part:
                is_optional = True


def _without_absent(template: Json, variables: Variables) -> Json:
    """Leave out the optional parameters that are null, which a schema need not allow."""
    if isinstance(template, dict):
        return {
            key: _without_absent(each, variables)
            for key, each in template.items()
            if not _is_absent(each, variables)
        }
    if isinstance(template, list):
        return [each for each in template if not _is_absent(each, variables)]
    return template


def _is_absent(template: Json, variables: Variables) -> bool:
    path = whole_variable(template) if holds_variable(template) else None
    return path is not None and path.is_optional and variables.read(path, quietly=True) is None
