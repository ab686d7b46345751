"""PostgreSQL: the pool, migrations, paging and notifications."""
