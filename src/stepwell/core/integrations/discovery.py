"""Finding the integrations: the packages in `stepwell.integrations`, and those of entry points.

They are imported by name and on first use, so the core depends on none of them.
"""

import pkgutil
import re
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points

from stepwell.core.access import Resource
from stepwell.core.errors import Problem
from stepwell.core.integrations.manifest import ConnectionSettings, Integration, OAuthPreset

ENTRY_POINT_GROUP = "stepwell.integrations"

_SHIPPED_PACKAGE = "stepwell.integrations"
_TAKEN_CONNECTION_KEYS = (
    *("kind", "name", "owner", "description", "version"),
    *("baseUrl", "hosts", "apiKey", "basic", "oauth2"),
    *("http", "none", "optional"),  # These are values of a tool's `connection_need`.
)


@dataclass(frozen=True)
class Loaded:
    """An integration that was imported, and where it came from."""

    integration: Integration
    source: str
    is_shipped: bool


@dataclass
class Registry:
    """What the integrations add, by name. An installed package's replaces a shipped one's."""

    tools: dict[str, Loaded] = field(default_factory=dict)
    providers: dict[str, Loaded] = field(default_factory=dict)
    connections: dict[str, type[ConnectionSettings]] = field(default_factory=dict)
    presets: dict[str, OAuthPreset] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    """Why an integration cannot be loaded, by the name of its entry point."""

    def add(self, loaded: Loaded) -> None:
        integration = loaded.integration
        self.tools |= dict.fromkeys(integration.tools, loaded)
        self.providers |= dict.fromkeys(integration.providers, loaded)
        self.connections |= integration.connections
        self.presets |= integration.presets

    @property
    def caveat(self) -> str:
        """Sentences to append where a name is unknown, since a broken integration may have it."""
        return "".join(f" {cause}" for cause in self.broken.values())


@dataclass(frozen=True, kw_only=True)
class ReplaceableProblem(Problem):
    """A mistake in using an installed tool or provider, unless a definition replaces that one."""

    unless_defined: Resource

    @classmethod
    def of(cls, problem: Problem, unless_defined: Resource) -> "ReplaceableProblem":
        return cls(
            problem.location, problem.message, problem.is_warning, unless_defined=unless_defined
        )


_all_entry_points = cache(entry_points)


def entry_points_in(group: str) -> list[EntryPoint]:
    """List a group's entry points by name. Every package's metadata is read only once."""
    return sorted(_all_entry_points().select(group=group), key=lambda each: each.name)


@cache
def registry() -> Registry:
    """Import every integration. One that is broken adds nothing, and harms no other."""
    found = Registry()
    packaged = entry_points_in(ENTRY_POINT_GROUP)
    for entry in (*_shipped(), *packaged):
        try:
            found.add(Loaded(_load(entry), entry.value, is_shipped=entry not in packaged))
        except (Exception, SystemExit) as error:
            found.broken[entry.name] = explain_broken("integration", entry.name, entry.value, error)
    return found


def explain_broken(noun: str, name: str, source: str, error: BaseException) -> str:
    return (
        f'The {noun} "{name}" cannot be loaded from {source}: '
        f"{type(error).__name__}: {str(error).rstrip('.')}. Its package needs mending."
    )


def _shipped() -> list[EntryPoint]:
    """A package whose name begins with `_` holds shared code, and is no integration."""
    return [
        EntryPoint(name, f"{_SHIPPED_PACKAGE}.{name}:INTEGRATION", ENTRY_POINT_GROUP)
        for _, name, _ in pkgutil.iter_modules(import_module(_SHIPPED_PACKAGE).__path__)
        if not name.startswith("_")
    ]


def _load(entry: EntryPoint) -> Integration:
    integration = entry.load()
    if not isinstance(integration, Integration):
        raise TypeError("it must be an instance of stepwell.plugin.Integration")
    for key, model in integration.connections.items():
        if key in _TAKEN_CONNECTION_KEYS or not re.fullmatch("[a-z][A-Za-z0-9]*", key):
            raise ValueError(f'"{key}" must be a camelCase key that connections do not have yet')
        if not issubclass(model, ConnectionSettings):
            raise TypeError(f'the connection "{key}" must be a subclass of ConnectionSettings')
        model.model_json_schema()  # A type that it cannot describe would break every form.
    if not all(isinstance(each, OAuthPreset) for each in integration.presets.values()):
        raise TypeError("each preset must be an instance of OAuthPreset")
    return integration
