"""The cost of model requests, and the budgets that limit it."""
