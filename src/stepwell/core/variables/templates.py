"""Checking variables in places that have a few fixed names in scope, such as an event's filter."""

from collections.abc import Collection, Iterable, Iterator

from stepwell.core.errors import Problem
from stepwell.core.phrases import suggest
from stepwell.core.variables.syntax import Mention


def scope_problems(mentions: Iterable[Mention], roots: Collection[str]) -> Iterator[Problem]:
    for mention in mentions:
        try:
            paths = mention.paths()
        except ValueError as error:
            yield Problem(mention.location, str(error))
            continue
        for path in paths:
            if path.root not in roots:
                yield Problem(
                    mention.location, f'unknown variable "{path.root}".{suggest(path.root, roots)}'
                )
            elif path.root == "secrets" and len(path.segments) != 1:
                yield Problem(mention.location, f'"{path.text}" must name one secret.')


def secrets_named(mentions: Iterable[Mention]) -> set[str]:
    paths = (path for mention in mentions for path in mention.paths())
    return {str(path.segments[0]) for path in paths if path.root == "secrets"}
