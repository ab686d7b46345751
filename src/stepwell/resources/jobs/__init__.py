"""Jobs, from their acceptance through their attempts to their results."""
