from typing import Literal

from stepwell.core.access import Kind
from stepwell.core.definitions.base import BaseDefinition


class Toolset(BaseDefinition):
    resource_kind = Kind.TOOLSET

    kind: Literal["Toolset"]
