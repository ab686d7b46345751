"""Any HTTP API that lists items can start automations, by being polled."""

from importlib.resources import files

from stepwell.plugin import Integration

INTEGRATION = Integration(providers={"polling": files(__name__) / "provider.yaml"})
