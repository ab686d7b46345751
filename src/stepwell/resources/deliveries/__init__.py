"""Outbound webhooks, from their acceptance to their last attempt."""
