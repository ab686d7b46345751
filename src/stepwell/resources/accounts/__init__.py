"""Accounts as the principals that requests, runs and jobs act as."""
