"""The `STEPWELL_*` environment variables of the API and the worker."""

from typing import Literal, Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from stepwell.core.errors import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STEPWELL_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr
    database_pool_size: int = Field(10, ge=2)
    encryption_keys: SecretStr
    """A comma list. The first encrypts, and all decrypt."""
    egress_allow: str = ""
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    sandbox_slots: int = Field(16, ge=1)
    """How many jobs, and how many CPython steps, one worker runs at once."""
    lease_seconds: float = Field(10, ge=2)
    """How long a silent worker keeps the step or job that it has claimed."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def load(cls, **fixed: str) -> Self:
        try:
            return cls(**fixed)  # type: ignore[arg-type]
        except ValidationError as error:
            lines = (
                f"STEPWELL_{str(each['loc'][0]).upper()}: "
                f"{'it is not set' if each['type'] == 'missing' else each['msg']}."
                for each in error.errors()
            )
            raise SetupError("\n".join(lines)) from None
