"""Subprocesses for work whose cost grows with users' data, where it can be bounded and stopped."""
