"""The decisions that steps ask people for."""
