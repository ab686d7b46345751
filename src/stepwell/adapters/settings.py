"""The `STEPWELL_*` environment variables of the API and the worker."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from stepwell.core.errors import SetupError


def _check_smtp_url(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme not in ("smtp", "smtps") or not parts.hostname or parts.port == 0:
        raise ValueError("it must look like smtp://USER:PASSWORD@HOST:PORT, or begin smtps://")
    return url


def _without_last_slash(url: str) -> str:
    return url.rstrip("/")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STEPWELL_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr
    database_pool_size: int = Field(10, ge=2)
    encryption_keys: SecretStr
    """A comma list of keys. The first encrypts, and all decrypt."""
    egress_allow: str = ""
    egress_deny: str = ""
    local_servers_file: Path | None = None
    """The file in which the local stack lists its servers' addresses, which are denied too."""
    egress_proxies: SecretStr = SecretStr("")
    """A comma list of NAME=URL."""
    storage: str = str(platformdirs.user_data_path("stepwell") / "storage")
    """The place for files' content: a folder, or a URL such as s3://bucket/prefix."""
    webhook_backoff_seconds: float = Field(1, gt=0)
    webhook_retention_seconds: float = Field(30 * 86400, gt=0)
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    run_slots: int = Field(256, ge=1)
    """The number of runs' legs that one worker runs at once."""
    start_window: int = Field(8, ge=1)
    """The number of a backlog's executions that are let in to wait for a slot, for each worker."""
    sandbox_slots: int = Field(16, ge=1)
    """The number of jobs, and of CPython steps, that one worker runs at once."""
    in_flight_mib: int = Field(64, ge=1)
    """The JSON that runs and polls may hold in one worker's own process at once."""
    heavy_slots: int = Field(4, ge=1)
    """The number of subprocesses in which one worker runs heavy steps at once."""
    lease_seconds: float = Field(10, ge=2)
    """The seconds for which a silent worker keeps the step or job that it has claimed."""
    drain_seconds: float = Field(25, ge=0)
    """The seconds for which work may go on once its process has been told to stop."""
    package_index: SecretStr | None = None
    package_cache: Path | None = None
    smtp_url: Annotated[SecretStr, AfterValidator(_check_smtp_url)] | None = None
    smtp_from: str = "Stepwell <stepwell@localhost>"
    public_url: Annotated[str, Field(pattern="^https?://"), AfterValidator(_without_last_slash)] = (
        "http://127.0.0.1:8470"
    )
    """The URL at which people reach the API, for links. A path can be appended to it."""
    temporal_ui_url: str | None = Field(None, pattern="^https?://")
    """The URL at which people reach Temporal's Web UI, for the console's links."""
    session_seconds: float = Field(7 * 86400, ge=1, le=366 * 86400)
    streams_per_account: int = Field(50, ge=1)
    """The update streams and gRPC watches that one account may have open on one API process."""
    digest_seconds: float = Field(900, gt=0)
    repair_seconds: float = Field(5, gt=0, le=60)
    """The pause between the reconciler's rounds."""
    bucket_alert_seconds: float = Field(3600, gt=0)
    """The seconds that a run or job may wait for a slot in its bucket before it is an incident."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def proxies(self) -> dict[str, str]:
        entries = filter(None, map(str.strip, self.egress_proxies.get_secret_value().split(",")))
        return dict(entry.partition("=")[::2] for entry in entries)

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
