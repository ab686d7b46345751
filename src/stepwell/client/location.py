"""Finding the server and its API key, from the environment or from the local stack."""

import json
import os
from pathlib import Path

import platformdirs

from stepwell.core.errors import SetupError


def default_data_dir() -> Path:
    return Path(os.environ.get("STEPWELL_DATA_DIR") or platformdirs.user_data_path("stepwell"))


def url_and_key(url: str | None = None, key: str | None = None) -> tuple[str, str]:
    url, key = url or os.environ.get("STEPWELL_URL"), key or os.environ.get("STEPWELL_API_KEY")
    if url:
        # The local stack's key is never sent to another address.
        if not key:
            raise SetupError(f"The server is {url}, so set STEPWELL_API_KEY too.")
        return url, key
    try:
        local = json.loads((default_data_dir() / "client.json").read_text())
    except FileNotFoundError:
        raise SetupError(
            "No server is known. Start one with `stepwell dev`, "
            "or set STEPWELL_URL and STEPWELL_API_KEY."
        ) from None
    return local["url"], key or local["apiKey"]


def local_temporal_address() -> str | None:
    """Return the address of the local stack's Temporal, unless the environment names a server."""
    file = default_data_dir() / "client.json"
    is_named = any(map(os.environ.get, ("TEMPORAL_ADDRESS", "TEMPORAL_PROFILE", "STEPWELL_URL")))
    return (
        None if is_named or not file.exists() else json.loads(file.read_text())["temporalAddress"]
    )
