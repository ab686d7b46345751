"""Keeping a step with mistakes in the graph, so that the other steps can still be checked."""

from typing import Any

from pydantic import ValidationError, ValidationInfo, ValidatorFunctionWrapHandler

from stepwell.core.steps.base import BaseStep

SALVAGE = {"salvage": True}
"""The validation context under which a step with mistakes is kept."""


class UnreadableStep(BaseStep):
    """A step with mistakes, of which only the place in the graph is known."""

    type: str = "unreadable"

    def has_branch(self, name: str) -> bool:
        """Accept any branch, since it may be the step's own, and so is no further mistake."""
        return True


def salvage(data: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if info.context != SALVAGE:
        return handler(data)
    keys = dict(data) if isinstance(data, dict) else {}
    # A mistake in an optional key need not hide the rest of the step.
    for _ in range(2):
        try:
            return handler(keys)
        except ValidationError as error:
            at_fault = {details["loc"][0] for details in error.errors() if details["loc"]}
            keys = {key: value for key, value in keys.items() if key not in at_fault}
    try:
        return UnreadableStep.model_validate({k: keys[k] for k in ("id", "after") if k in keys})
    except ValidationError:
        return UnreadableStep()
