"""How long to wait before trying again."""


def backoff(failures: int, minimum: float, maximum: float, doublings: int) -> float:
    """The delay after so many failures: it doubles a few times, then grows by that last amount."""
    steps = failures - 1
    return min(maximum, minimum * 2.0 ** min(steps, doublings) * (1 + max(0, steps - doublings)))
