"""Temporal workflows: orchestration only.

Runs in flight replay this code. A change to what it schedules needs `workflow.patched`; see
docs/architecture.md.
"""
