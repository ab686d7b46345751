"""What the workers know of each other: the lanes that they poll, and their uptime."""
