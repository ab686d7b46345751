"""Turning a step's `with` into a tool's arguments, so that a request is the one that was meant."""

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import Tool
from stepwell.core.tools.fields import fill
from stepwell.core.tools.marks import FieldKind
from stepwell.core.variables.bodies import is_spelt_out, resolve_body, syntax_of
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.strictly import first_gap
from stepwell.core.variables.syntax import holds_variable, whole_variable
from stepwell.core.variables.urls import check_segments

READING_METHODS = ("GET", "HEAD")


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
    if is_spelt_out(body := template.get("body")):
        content_type = tool.content_type_for(variables.resolve(template.get("headers")))
        if syntax := syntax_of(content_type):
            arguments = fill(tool.marks, {**template, "body": None}, variables)
            return {**arguments, "body": resolve_body(str(body), syntax, variables)}
    return fill(tool.marks, template, variables)


def _check_targets(tool: Tool, targets: dict[str, Json], variables: Variables, method: str) -> None:
    """Without one of its filters, a request would change more than its author meant."""
    if gap := first_gap(targets, variables, in_members=True):
        variables.resolve(targets)  # A field of several items has another cure, and fails here.
        message = (
            f"{gap}. Without it, this {method} could change more than was meant, so nothing was "
            'sent. If it is an optional parameter, write "| default(null)" after its path.'
        )
        raise Failure("unsafe_url", message, is_permanent=True)
    for location, kind, text in tool.marks.among(targets):
        if kind is FieldKind.URL and location == ("url",) and holds_variable(text):
            check_segments(text, variables)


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
