"""What every contender is given."""

ORDER = {"id": 17, "customer": "Example Ltd", "total": 250}
ORDERS = [{**ORDER, "id": number, "total": 250 if number % 2 else 5} for number in range(1000)]
ITEM_CONCURRENCY = 50
