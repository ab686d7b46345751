"""Applying, saving, checking and versioning definitions: all that knows every kind."""
