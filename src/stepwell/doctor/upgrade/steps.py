"""Checks for steps that do more than in the last release: whole reads and writes, and timeouts."""

import ast
from collections.abc import Iterator

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.databases.ordering import ROWS
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.component import Component
from stepwell.core.steps.base import BaseStep, ComputeStep
from stepwell.core.steps.body import Body
from stepwell.core.steps.code import CodeStep
from stepwell.core.steps.container import ContainerStep
from stepwell.core.steps.database import DatabaseStep
from stepwell.core.steps.loop import LoopStep
from stepwell.core.variables.syntax import holds_variable

_EARLIER_MOST_PASSES = 100


def loops_that_page(definition: BaseDefinition) -> Iterator[str]:
    """Find loops that follow a database's cursor, which stop at their cap with rows unread."""
    for address, loop in _steps_of(definition):
        if not isinstance(loop, LoopStep) or loop.max_passes > _EARLIER_MOST_PASSES:
            continue
        for step in loop.steps:
            if isinstance(step, DatabaseStep) and step.is_paged:
                most_rows = loop.max_passes * (step.limit or ROWS)
                yield (
                    f'Loop "{address}" pages through the database "{step.database}", and stops '
                    f'after {most_rows:,} rows. Replace it with one read that has no "limit" or '
                    '"cursor", or raise its "maxPasses".'
                )


def reads_without_a_limit(definition: BaseDefinition) -> Iterator[str]:
    for address, step in _steps_of(definition):
        if not isinstance(step, DatabaseStep) or step.operation != "read":
            continue
        if not (step.limit or step.is_paged):
            yield (
                f'Step "{address}" reads every matching row of "{step.database}", and not only the '
                f'first {ROWS}. If it should stop there, give it "limit: {ROWS}".'
            )


def writes_of_many_rows(definition: BaseDefinition) -> Iterator[str]:
    for address, step in _steps_of(definition):
        if not isinstance(step, DatabaseStep) or "returning" in step.model_fields_set:
            continue
        if _may_write_many_rows(step):
            yield (
                f'Step "{address}" gives every row that it changes in "{step.database}", and is '
                "rolled back if they are too large for an output. Unless a later step needs them, "
                'give it "returning: false".'
            )


def code_that_reads_without_a_limit(definition: BaseDefinition) -> Iterator[str]:
    sources = [
        (f'step "{address}"', step.source)
        for address, step in _steps_of(definition)
        if isinstance(step, CodeStep)
    ]
    if isinstance(definition, Component):
        sources.append(("the source", definition.source))
    for place, source in sources:
        for line in _lines_with_unlimited_call(source, "database", "read"):
            yield (
                f"Line {line} of {place} reads every matching row, and not only the first {ROWS}. "
                "For the first page, pass cursor=None."
            )
        for line in _lines_with_unlimited_call(source, "files", "get"):
            yield (
                f"Line {line} of {place} gets every matching file, and not only the newest 100. "
                "If it should stop there, pass limit=100."
            )


def timeouts_of_pure_steps(definition: BaseDefinition) -> Iterator[str]:
    for address, step in _steps_of(definition):
        if isinstance(step, ComputeStep) and step.timeout:
            yield (
                f'Step "{address}" fails if it takes longer than its "timeout" of '
                f"{step.timeout:g} s. If it may need more, raise that or remove it."
            )


CHECKS = (
    loops_that_page,
    reads_without_a_limit,
    writes_of_many_rows,
    code_that_reads_without_a_limit,
    timeouts_of_pure_steps,
)


def _steps_of(definition: BaseDefinition) -> Iterator[tuple[str, BaseStep]]:
    """Yield every step at any depth, with an address such as `each/save`."""

    def steps_in(body: Body, prefix: str) -> Iterator[tuple[str, BaseStep]]:
        for id_, step in body.steps.items():
            yield prefix + id_, step
            if isinstance(step, ContainerStep):
                yield from steps_in(step.body, f"{prefix}{id_}/")

    return steps_in(definition.body, "") if isinstance(definition, Automation) else iter(())


def _may_write_many_rows(step: DatabaseStep) -> bool:
    """Guess whether a step writes many rows.

    A rule that a column equals a variable is taken for a look-up, which finds few rows.
    """
    if step.operation in ("update", "delete"):
        return not any(rule.op == "eq" and holds_variable(rule.value) for rule in step.match)
    return isinstance(step.values, str)


def _lines_with_unlimited_call(source: str, member: str, method: str) -> Iterator[int]:
    """Yield the lines that call `api.MEMBER.METHOD` with neither a `limit` nor a `cursor`."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Attribute(attr=owner), name), keywords=keywords):
                is_limited = any(each.arg in ("limit", "cursor") for each in keywords)
                if (owner, name) == (member, method) and not is_limited:
                    yield node.lineno
