"""The saved versions of automations, and their aliases."""
