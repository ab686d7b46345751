import time
from datetime import UTC, datetime, timedelta


def until(condition, seconds=60):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def later(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
