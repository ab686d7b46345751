"""The step that runs a user's Python."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.errors import Problem
from stepwell.core.graph import Workload
from stepwell.core.source import source_mistakes
from stepwell.core.steps.base import EffectStep, Script
from stepwell.core.steps.entry import Entry, Family


class CodeStep(EffectStep):
    """Runs `main(api)`. A returned list is the items, an object is one, and None is none."""

    times_itself = True
    marks_its_effect = True
    entry = Entry(
        label="Code",
        family=Family.DATA,
        about="Run Python",
        guide=(
            "`source`, Python with `def main(api)`; `runtime` (`light`, or `cpython` for "
            "packages); `memory`. It reads `api.items` and `api.input()`, not variables, and "
            "returns a list or an object."
        ),
        blank={"source": "def main(api):\n    return api.items\n"},
    )
    runs_code = True

    type: Literal["code"]
    source: str
    """The Python code. It is never searched for variables."""
    runtime: Literal["light", "cpython"] = "light"
    timeout: float = Field(300, gt=0, le=limits.CODE_SECONDS)
    memory: int = Field(512, ge=32, le=limits.CODE_MEMORY_MIB)
    """The memory limit, in MiB."""

    @property
    def workload(self) -> Workload:
        return Workload.LIGHT if self.runtime == "light" else Workload.SANDBOX

    @property
    def may_claim_late(self) -> bool:
        return self.runtime == "light" and self.on_interrupt == "repeat"

    @property
    def script(self) -> Script:
        return Script(self.source, self.runtime == "light", self.timeout, self.memory)

    def problems(self) -> Iterator[Problem]:
        for mistake in source_mistakes(self.source, is_light=self.runtime == "light"):
            yield Problem(("source",), mistake)
