"""For text that picks out rows or files, where a missing piece would pick out others."""

from collections.abc import Collection

from stepwell.core.jsonvalue import Json
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import mentions_in, whole_variable


def has_gap(template: Json, variables: Variables, gaps: Collection[Json]) -> bool:
    """Whether a variable within longer text has one of these values, and no `default` of it."""
    return any(
        variables.look_up(path, quietly=True) in gaps
        for mention in mentions_in(template)
        if not whole_variable(mention.text)
        for path in mention.paths()
        if not any(each.name == "default" for each in path.filters)
    )
