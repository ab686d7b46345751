from collections import defaultdict
from decimal import Decimal


def main(api):
    sales = api.input("templateInputs")["sales"]
    wanted = api.input("region")
    print(f"Adding up {len(sales)} sales as {api.current_user().name}")

    totals = defaultdict(Decimal)
    for sale in sales:
        if wanted in (None, sale["region"]):
            totals[sale["region"]] += Decimal(sale["amount"])
    return {region: str(total) for region, total in totals.items()}
