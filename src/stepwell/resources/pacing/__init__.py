"""Rate limits, and the pauses that services ask of runs."""
