"""The agent that drafts automations."""
