from typing import Literal

from stepwell.core.steps.base import EffectStep


class ProjectStep(EffectStep):
    type: Literal["project"]
