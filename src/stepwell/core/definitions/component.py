"""The definition of a component, which is the Python that jobs run."""

from collections.abc import Iterator
from typing import Literal

from stepwell.core.access import Kind
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.errors import Problem
from stepwell.core.source import source_mistakes


class Component(BaseDefinition):
    """Python that jobs run. Each change to its source is a new numbered version."""

    resource_kind = Kind.COMPONENT

    kind: Literal["Component"]
    source: str
    """Python that defines `main(api)`."""

    def problems(self) -> Iterator[Problem]:
        for mistake in source_mistakes(self.source, is_light=False):
            yield Problem(("source",), mistake)
