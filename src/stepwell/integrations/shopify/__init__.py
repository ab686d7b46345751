"""Shopify's webhooks start automations."""

from importlib.resources import files

from stepwell.plugin import Integration

INTEGRATION = Integration(providers={"shopify": files(__name__) / "provider.yaml"})
