from typing import Literal

from stepwell.core.access import Kind
from stepwell.core.definitions.base import BaseDefinition


class Database(BaseDefinition):
    resource_kind = Kind.DATABASE

    kind: Literal["Database"]
