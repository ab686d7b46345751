"""The kinds of definition. Each is one file here, and one line in `Definition`."""

from typing import Annotated, get_args

from stepwell.core.definitions.accounts import ServiceAccount, User
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.base import BaseDefinition
from stepwell.core.definitions.component import Component
from stepwell.core.definitions.instance_policy import InstancePolicy
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.model import one_of, pick_by

_AnyDefinition = (
    User
    | ServiceAccount
    | InstancePolicy
    | Component
    | JobTemplate
    | Automation
)  # fmt: skip
MODELS: tuple[type[BaseDefinition], ...] = get_args(_AnyDefinition)
KINDS = tuple(model.resource_kind for model in MODELS)
"""In an order in which each kind refers only to earlier ones."""

Definition = Annotated[_AnyDefinition, one_of(pick_by("kind", MODELS), "a definition")]
