"""Stepwell's own background work, which is stored until it is done."""
