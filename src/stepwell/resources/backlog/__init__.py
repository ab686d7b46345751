"""The items that a for_each with `maxItems` leaves for later runs."""
