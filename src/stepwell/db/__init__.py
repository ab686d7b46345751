"""Access to PostgreSQL: the pool, typed rows, migrations, paging and notifications."""
