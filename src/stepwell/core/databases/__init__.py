"""Cells, match rules and CSV: what a database means, apart from its SQL."""
