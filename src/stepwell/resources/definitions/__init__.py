"""The stored definitions of every kind, and the rights to them."""
