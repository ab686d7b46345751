from typing import Literal

from stepwell.core.steps.base import EffectStep


class DatabaseStep(EffectStep):
    type: Literal["database"]
