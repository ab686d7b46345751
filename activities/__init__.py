"""Temporal activities: thin entry points over resources and effects. Their names never change."""
