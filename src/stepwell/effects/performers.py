"""Finding the function that performs a step's effect.

A performer is a function in `effects/steps` whose name begins with `perform`. The annotation of
its first parameter says which class of step it is for, so no table has to list it.
"""

import inspect
import pkgutil
from collections.abc import Awaitable
from functools import singledispatch
from importlib import import_module

from stepwell.core.steps.base import EffectStep, Result
from stepwell.effects import steps
from stepwell.effects.steps.call import StepCall


@singledispatch
def perform(step: EffectStep, call: StepCall) -> Awaitable[Result]:
    """Carry out a step's effect. Raises Failure or Waiting."""
    raise TypeError(f"No function in effects/steps performs a {type(step).__name__}.")


def _register_performers() -> None:
    for found in pkgutil.iter_modules(steps.__path__, f"{steps.__name__}."):
        for name, function in inspect.getmembers(import_module(found.name), inspect.isfunction):
            if name.startswith("perform") and function.__module__ == found.name:
                perform.register(function)


_register_performers()
