"""The inputs, outputs and results of executions, with their secrets encrypted."""
