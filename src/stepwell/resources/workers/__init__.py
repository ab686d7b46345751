"""What the workers know of each other: which are up, and the lanes that they must poll."""
