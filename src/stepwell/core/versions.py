"""How a saved version of an automation is named."""

from stepwell.core.definitions.base import Name

DRAFT = "draft"
VersionName = int | Name
