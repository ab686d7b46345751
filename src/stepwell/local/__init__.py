"""The stack behind `stepwell dev`: PostgreSQL, Temporal, the API and a worker, on loopback."""
