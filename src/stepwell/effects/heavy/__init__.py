"""Keeping work whose cost grows with users' data from holding up the rest of a worker."""
