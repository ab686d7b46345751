"""Users' own databases, each of which is a table in PostgreSQL."""
