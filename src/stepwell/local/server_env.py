"""The file server.env, which gives another process the settings that the stack runs with."""

import os
import shlex
from pathlib import Path

from pydantic import SecretStr

from stepwell.adapters.settings import Settings
from stepwell.local.state import State


def write(state: State, settings: Settings) -> None:
    """Write every setting that is not at its default, to a file that only its owner may read."""
    given = {name: getattr(settings, name) for name in sorted(settings.model_fields_set)}
    if not os.environ.get("STEPWELL_DRAIN_SECONDS"):
        del given["drain_seconds"]  # The stack's short one is for Ctrl-C, and suits no other.
    variables = {f"STEPWELL_{name.upper()}": _as_text(value) for name, value in given.items()}
    if "://" in settings.storage:
        variables |= _from_environment("AWS_")
    else:
        variables["STEPWELL_STORAGE"] = _as_text(Path(settings.storage))
    variables |= _from_environment("SSL_CERT_")
    variables |= {"TEMPORAL_ADDRESS": state.temporal_address, "TEMPORAL_NAMESPACE": "default"}
    lines = (f"export {name}={shlex.quote(value)}" for name, value in variables.items())
    state.write("server.env", "\n".join(lines))


def _as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    # Whoever reads the file may be in another folder.
    return str(value.absolute() if isinstance(value, Path) else value)


def _from_environment(prefix: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(prefix)}
