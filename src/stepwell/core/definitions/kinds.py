"""The kinds of definition. Each is one file in this package, and one line in `Definition`."""

from typing import Annotated, get_args

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.databases.definition import Database
from stepwell.core.definitions.accounts import ServiceAccount, User
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.component import Component
from stepwell.core.definitions.connection import Connection
from stepwell.core.definitions.event import Event
from stepwell.core.definitions.instance_policy import InstancePolicy
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.definitions.project import Project
from stepwell.core.definitions.schedule import Schedule
from stepwell.core.definitions.toolset import Toolset
from stepwell.core.model import one_of, pick_by
from stepwell.core.triggers.provider import Provider

_AnyDefinition = (
    User
    | ServiceAccount
    | InstancePolicy
    | Component
    | JobTemplate
    | Provider
    | Connection
    | Toolset
    | Database
    | Project
    | Automation
    | Agent
    | Schedule
    | Event
)  # fmt: skip
MODELS: tuple[type[BaseDefinition], ...] = get_args(_AnyDefinition)
KINDS = tuple(model.resource_kind for model in MODELS)
"""The kinds, in the order in which they are saved."""

Definition = Annotated[_AnyDefinition, one_of(pick_by("kind", MODELS), "a definition")]
