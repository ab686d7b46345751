"""The OAuth authorizations and tokens of connections."""
