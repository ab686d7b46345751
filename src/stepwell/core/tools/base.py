"""What every tool's input has in common."""

from typing import ClassVar

from stepwell.core.model import Model


class ToolInput(Model):
    """A tool's `with`, once its variables have their values."""

    url_keys: ClassVar[tuple[str, ...]] = ()
    """Variables under these keys are encoded for their place in the URL."""
