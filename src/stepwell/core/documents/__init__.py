"""Definition files as text: reading YAML and JSON with line numbers, and writing YAML."""
