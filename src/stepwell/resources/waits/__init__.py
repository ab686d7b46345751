"""The events, approvals, runs and jobs that steps wait for."""
