"""Checks for definitions that may rely on ignored missing variables, or on unescaped data."""

import re
from collections.abc import Iterator

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.conditions.evaluate import SEARCHES
from stepwell.core.conditions.model import (
    Comparison,
    Condition,
    comparisons_in,
    delimiter_mistake,
)
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.event import Event
from stepwell.core.errors import Location
from stepwell.core.integrations.tools import BUILT_IN, installed_names, toolset_of
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.condition import ConditionStep
from stepwell.core.steps.container import located
from stepwell.core.steps.filter import FilterStep
from stepwell.core.steps.loop import LoopStep
from stepwell.core.steps.switch import SwitchStep
from stepwell.core.steps.tool import ToolStep
from stepwell.core.steps.wait import WaitStep
from stepwell.core.tools.arguments import READING_METHODS
from stepwell.core.tools.base import content_type_in
from stepwell.core.triggers.modes import AppTrigger
from stepwell.core.triggers.provider import Provider
from stepwell.core.variables.bodies import apparent_syntax, is_spelt_out, syntax_of
from stepwell.core.variables.syntax import (
    Path,
    mentions_in,
    parse_text,
    whole_variable,
)

_CHANGING_VERB = re.compile("delete|remove|update|patch|put|post|create", re.IGNORECASE)
"""Only the name of a toolset's operation is at hand to tell its method."""
_ALWAYS_THERE = ("secrets", "run", "token", "url", "secret", "id")
_ENCODED_BY = {"JSON": "json", "form": "urlencode"}


def changes_with_a_parameter_that_may_be_missing(definition: BaseDefinition) -> Iterator[str]:
    """Find requests that change something, and that have a parameter with no default.

    Paths are left out: a request with a part of its path missing never did what was meant.
    """
    for place, tool, arguments in _requests(definition, with_polls=False):
        if built_in := BUILT_IN.get(tool):
            is_change = built_in.method_for(arguments.get("method")) not in READING_METHODS
            parameters = [*_query_of(arguments.get("url")), *_paths_in(arguments.get("query"))]
        else:
            is_operation = toolset_of(tool) and tool not in installed_names()
            is_change = bool(is_operation and _CHANGING_VERB.search(tool.partition(".")[2]))
            parameters = _paths_in([each for key, each in arguments.items() if key != "body"])
        if is_change and (doubtful := _without_default(parameters)):
            yield (
                f"{place} sends nothing and fails if {doubtful} is missing, null or blank. "
                'Add "| default(null)" to a parameter that is optional.'
            )


def reads_a_field_of_several_items(definition: BaseDefinition) -> Iterator[str]:
    if isinstance(definition, Automation):
        for problem in definition.unindexed_reads():
            place = _place_of(definition, problem.location)
            yield f"{place} fails on a list of several items: {problem.message}"


def negates_a_value_that_may_be_missing(definition: BaseDefinition) -> Iterator[str]:
    for place, at, comparison in _comparisons(definition):
        is_negated = (comparison.op != comparison.positive) != (at.count("not") % 2 == 1)
        if is_negated and (doubtful := _without_default(_paths_in(comparison.value))):
            yield (
                f'{place} does not pass its "{comparison.op}" on {comparison.field} if {doubtful} '
                'is unresolved. If it may be, give it a default, such as "| default([])".'
            )


def searches_for_text_that_may_be_blank(definition: BaseDefinition) -> Iterator[str]:
    """Find searches whose value is made of variables alone, since only those can be blank."""
    for place, _, comparison in _comparisons(definition):
        if comparison.positive not in SEARCHES or not isinstance(comparison.value, str):
            continue
        has_own_text = any(
            isinstance(part, str) and part.strip() for part in parse_text(comparison.value)
        )
        if not has_own_text and (doubtful := _without_default(_paths_in(comparison.value))):
            yield (
                f'{place} does not pass its "{comparison.op}" on {comparison.field} if {doubtful} '
                """is blank. To search for blank text then, add '| default("")'."""
            )


def has_a_comparison_to_mend(definition: BaseDefinition) -> Iterator[str]:
    for place, _, comparison in _comparisons(definition):
        if comparison.positive == "regex" and (mistake := delimiter_mistake(comparison.value)):
            yield f"{place} cannot be saved again as it is: {mistake}"
        if comparison.op.startswith("length") and comparison.type in ("list", "object"):
            yield (
                f"{place} measures {comparison.field} only if it has the type {comparison.type}. "
                'Leave out "type" if it may be text too.'
            )


def spells_out_a_body(definition: BaseDefinition) -> Iterator[str]:
    for place, _, arguments in _requests(definition, with_polls=True):
        body, syntax = arguments.get("body"), syntax_of(content_type_in(arguments.get("headers")))
        if syntax and is_spelt_out(body):
            encoder = _ENCODED_BY.get(syntax, "")
            if not all(path.ends_with(encoder) for path in _paths_in(body)):
                yield (
                    f"{place} escapes the variables in its {syntax} body. If one holds ready-made "
                    f"{syntax} text, build the body in a set step and send it as one variable."
                )


def spells_out_a_body_with_no_content_type(definition: BaseDefinition) -> Iterator[str]:
    """Find such bodies in the requests of triggers. Saving already warns of those in steps."""
    for place, _, arguments in _trigger_requests(definition, with_polls=True):
        body, content_type = arguments.get("body"), content_type_in(arguments.get("headers"))
        if is_spelt_out(body) and not content_type and (syntax := apparent_syntax(str(body))):
            yield (
                f"{place} escapes the variables in its {syntax} body, although that has no "
                f"Content-Type. Check that none of them holds ready-made {syntax} text."
            )


def may_send_a_file(definition: BaseDefinition) -> Iterator[str]:
    """Find requests whose body may be a file. Its bytes are sent unless JSON is asked for."""
    if not isinstance(definition, Automation):
        return
    projects = {id_ for id_, step in definition.body.steps.items() if step.type == "project"}
    for place, tool, arguments in _requests(definition, with_polls=False):
        body = arguments.get("body")
        if tool != "http" or not isinstance(body, str) or not (path := whole_variable(body)):
            continue
        is_from_project = path.root == "steps" and path.segments[0] in projects
        is_named_file = "file" in str(path.segments[-1:]).lower()
        is_json = syntax_of(content_type_in(arguments.get("headers"))) == "JSON"
        if (is_from_project or is_named_file) and not is_json and not path.filters:
            yield (
                f"{place} sends the bytes of {path.text}, if that is a file. To send its name and "
                'size instead, set "Content-Type: application/json" and add "| json".'
            )


def _steps(definition: BaseDefinition) -> Iterator[tuple[str, BaseStep]]:
    if isinstance(definition, Automation):
        yield from ((_place_of(definition, at), step) for at, step in located(definition.steps))


def _place_of(automation: Automation, location: Location) -> str:
    """Name the innermost step that a location lies in, as in `Step "each/save"`."""
    ids: list[str] = []
    holder: Json = automation
    while location[:1] == ("steps",):
        position, location = int(location[1]), location[2:]
        ids.append(list(holder.body.steps)[position])
        holder = holder.steps[position]
    return f'Step "{"/".join(ids)}"' if ids else "Its response or concurrency key"


def _requests(
    definition: BaseDefinition, *, with_polls: bool
) -> Iterator[tuple[str, str, dict[str, Json]]]:
    """Yield each place that calls a tool, with the tool's name and its arguments."""
    for place, step in _steps(definition):
        if isinstance(step, ToolStep):
            yield place, step.tool, step.arguments
    yield from _trigger_requests(definition, with_polls=with_polls)


def _trigger_requests(
    definition: BaseDefinition, *, with_polls: bool
) -> Iterator[tuple[str, str, dict[str, Json]]]:
    """Yield the requests that subscribe, cancel and poll, in the form that `_requests` does."""
    if isinstance(definition, Provider) and definition.subscribe:
        yield 'Its "subscribe"', "http", definition.subscribe.request
        yield 'Its "cancel"', "http", definition.subscribe.cancel
    holder = definition.trigger if isinstance(definition, Automation) else definition
    if with_polls and isinstance(holder, AppTrigger | Provider) and holder.poll:
        yield 'Its "poll"', "http", holder.poll.request


def _comparisons(definition: BaseDefinition) -> Iterator[tuple[str, Location, Comparison]]:
    conditions = [
        (place, each) for place, step in _steps(definition) for each in _conditions_of(step)
    ]
    holder = definition.trigger if isinstance(definition, Automation) else definition
    if isinstance(holder, AppTrigger | Event):
        conditions.append(('Its "filter"', holder.filter))
    if isinstance(holder, Provider) and holder.challenge:
        conditions.append(('Its "challenge"', holder.challenge.when))
    for place, condition in conditions:
        for at, comparison in comparisons_in(condition, ()) if condition else ():
            yield place, at, comparison


def _conditions_of(step: BaseStep) -> list[Condition | None]:
    match step:
        case ConditionStep() | FilterStep():
            return [step.where]
        case SwitchStep():
            return [case.where for case in step.cases]
        case LoopStep():
            return [step.until]
        case WaitStep() if step.event:
            return [step.event.filter]
    return []


def _paths_in(template: Json) -> list[Path]:
    return [path for mention in mentions_in(template) for path in mention.paths()]


def _query_of(url: Json) -> Iterator[Path]:
    """Yield the variables that stand in the query of a URL."""
    is_query = False
    for part in parse_text(url) if isinstance(url, str) else ():
        if isinstance(part, str):
            is_query |= "?" in part
        elif is_query:
            yield part


def _without_default(paths: list[Path]) -> str:
    """Name the variables that may have no value, or return "" if there are none."""
    doubtful = [
        f"{{{{{path.text}}}}}"
        for path in paths
        if path.root not in _ALWAYS_THERE and all(each.name != "default" for each in path.filters)
    ]
    return " or ".join(dict.fromkeys(doubtful))


CHECKS = (
    changes_with_a_parameter_that_may_be_missing,
    reads_a_field_of_several_items,
    negates_a_value_that_may_be_missing,
    searches_for_text_that_may_be_blank,
    has_a_comparison_to_mend,
    spells_out_a_body,
    spells_out_a_body_with_no_content_type,
    may_send_a_file,
)
