"""Running users' Python: in a confined subset, or as CPython in a sandbox."""
