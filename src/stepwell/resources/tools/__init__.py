"""The lists of tools that integrations and toolsets offer."""
