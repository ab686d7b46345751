"""Definition files as text: YAML, and the JSON that is a subset of it."""
