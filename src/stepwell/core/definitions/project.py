from typing import Literal

from stepwell.core.access import Kind
from stepwell.core.definitions.base import BaseDefinition


class Project(BaseDefinition):
    resource_kind = Kind.PROJECT

    kind: Literal["Project"]
