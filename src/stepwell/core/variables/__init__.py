"""`{{variables}}`: their syntax, and their values in a run."""
