"""What every contender is given."""

ORDER = {"id": 17, "customer": "Example Ltd", "total": 250}
MANY_ORDERS = [{**ORDER, "id": n, "total": 250 if n % 2 else 5} for n in range(100_000)]
ORDERS = MANY_ORDERS[:1000]
ITEM_CONCURRENCY = 50
