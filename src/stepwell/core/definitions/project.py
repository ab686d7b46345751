"""The definition of a project, which is a folder of files."""

from typing import Literal

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import BaseDefinition


class Project(BaseDefinition):
    """A folder of files."""

    resource_kind = Kind.PROJECT

    kind: Literal["Project"]
    shared: bool = False
    """Whether every account of the organization may read the project's files."""

    @property
    def shared_actions(self) -> frozenset[Action]:
        return frozenset([Action.READ] if self.shared else [])
