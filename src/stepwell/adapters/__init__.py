"""Everything outside the process except PostgreSQL, each behind a small interface."""
