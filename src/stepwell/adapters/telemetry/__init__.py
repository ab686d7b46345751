"""Traces and metrics. Neither holds users' data: only ids, kinds, statuses and error codes."""
