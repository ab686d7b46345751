from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.errors import Problem
from stepwell.core.graph import Workload
from stepwell.core.source import source_mistakes
from stepwell.core.steps.base import EffectStep


class CodeStep(EffectStep):
    """Runs `main(api)`. A returned list is the items, an object is one, and None is none."""

    times_itself = True

    type: Literal["code"]
    source: str
    """Python. It is never searched for variables."""
    runtime: Literal["light", "cpython"] = "light"
    timeout: float = Field(300, gt=0, le=limits.CODE_SECONDS)
    memory: int = Field(512, ge=32, le=limits.CODE_MEMORY_MIB)
    """In MiB."""

    @property
    def workload(self) -> Workload:
        return Workload.LIGHT if self.runtime == "light" else Workload.SANDBOX

    def problems(self) -> Iterator[Problem]:
        for mistake in source_mistakes(self.source, is_light=self.runtime == "light"):
            yield Problem(("source",), mistake)
