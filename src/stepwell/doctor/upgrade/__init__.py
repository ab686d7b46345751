"""Checks of stored definitions against the changes in CHANGELOG.md, in a module for each area."""
