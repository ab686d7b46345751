"""Checking and trying definitions that are not saved."""
