"""Stepwell: a self-hosted automation engine on Temporal and PostgreSQL."""
