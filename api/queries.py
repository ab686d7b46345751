"""Checking query strings: a parameter that a route would not read is a mistake, and is refused."""

from typing import get_args, get_origin

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute

from stepwell.core.errors import Invalid, Problem
from stepwell.core.phrases import suggest

_MOST_PROBLEMS = 10


class QueryCheck:
    """A check of requests against the query parameters of one route and of its dependencies."""

    def __init__(self, route: APIRoute) -> None:
        self._is_repeatable = {
            field.alias: _is_list(field.field_info.annotation)
            for field in get_flat_params(route.dependant)
            if isinstance(field.field_info, Query)
        }

    def check(self, request: Request) -> None:
        """Raise Invalid for an unknown name, or for several values where only one is read."""
        problems = []
        for name in request.query_params:
            if message := self._mistake_in(name, len(request.query_params.getlist(name))):
                problems.append(Problem(("query", name[:80]), message))
            if len(problems) == _MOST_PROBLEMS:
                break
        if problems:
            raise Invalid(" ".join(each.message for each in problems), problems)

    def _mistake_in(self, name: str, times: int) -> str | None:
        if name not in self._is_repeatable:
            advice = suggest(name, self._is_repeatable) or " This route takes none."
            return f'There is no query parameter "{name[:80]}".{advice}'
        if times > 1 and not self._is_repeatable[name]:
            return f'The query parameter "{name}" is given {times} times. It takes one value.'
        return None


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))
