from typing import Literal

from stepwell.core.access import Kind
from stepwell.core.definitions.base import BaseDefinition


class Connection(BaseDefinition):
    resource_kind = Kind.CONNECTION

    kind: Literal["Connection"]
