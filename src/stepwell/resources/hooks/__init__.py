"""The inbound side of automations, which turns requests and polled items into runs."""
