"""Secrets, and the rotation of the key that encrypts them."""
