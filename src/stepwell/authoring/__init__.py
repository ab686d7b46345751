"""Applying, saving, checking and versioning definitions, which takes knowing every kind."""
