"""What an integration adds to Stepwell: tools, kinds of connection, OAuth presets and providers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from typing import Literal

from stepwell.core.errors import Problem
from stepwell.core.model import Model
from stepwell.core.tools.base import ToolInput

Icon = Literal["chat", "database", "file", "image", "mail", "web"]


class ConnectionSettings(Model):
    """The base class of a kind of connection. Its fields are the keys under the kind's name."""

    def problems(self) -> Iterator[Problem]:
        """Yield the mistakes that the types of the fields do not rule out."""
        return iter(())


@dataclass(frozen=True, kw_only=True)
class OAuthPreset:
    """The defaults that a connection gets by naming this under `oauth2.preset`.

    People consent to `base_url`, `token_url` and `scopes`. Changing one of them disconnects every
    connection that relies on it.
    """

    base_url: str = ""
    authorize_url: str = ""
    token_url: str = ""
    scopes: Sequence[str] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)
    """The parameters that are added to the query of `authorize_url`."""


@dataclass(frozen=True, kw_only=True)
class Integration:
    """Everything that one app or protocol adds, by the names under which definitions use it."""

    tools: Mapping[str, type[ToolInput]] = field(default_factory=dict)
    connections: Mapping[str, type[ConnectionSettings]] = field(default_factory=dict)
    presets: Mapping[str, OAuthPreset] = field(default_factory=dict)
    providers: Mapping[str, Traversable] = field(default_factory=dict)
    """YAML files by name, each of which holds one `Provider` as a user would write it."""
    icon: Icon | None = None
    """The icon that the console draws on steps that call the integration's tools."""
