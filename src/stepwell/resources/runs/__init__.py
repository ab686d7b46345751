"""Runs of automations and agents, and the records of their steps."""
