"""What Stepwell keeps, one folder a kind: `store.py` holds its SQL and `service.py` its rules."""
