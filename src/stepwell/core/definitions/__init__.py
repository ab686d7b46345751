"""What users define, and the checks on it."""
