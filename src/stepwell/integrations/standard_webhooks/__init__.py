"""Any service that signs as Standard Webhooks specifies can start automations."""

from importlib.resources import files

from stepwell.plugin import Integration

INTEGRATION = Integration(providers={"standard-webhooks": files(__name__) / "provider.yaml"})
