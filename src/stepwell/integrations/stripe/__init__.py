"""Stripe's events start automations."""

from importlib.resources import files

from stepwell.plugin import Integration

INTEGRATION = Integration(providers={"stripe": files(__name__) / "provider.yaml"})
