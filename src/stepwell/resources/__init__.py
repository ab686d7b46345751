"""The records that Stepwell keeps, with a package for each kind.

In each package, `store.py` holds the SQL and `service.py` the rules.
"""
