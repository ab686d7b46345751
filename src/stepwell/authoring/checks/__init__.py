"""Checks, made on saving, of what a definition needs of its owner and of other definitions."""
