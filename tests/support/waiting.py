import time
from datetime import UTC, datetime, timedelta


def until(condition, seconds=60):
    """The first truthy value of `condition()`. The longer it waits, the less often it asks."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still not true after {seconds} s"
        time.sleep(min(0.03 + waited / 10, 0.4))
    return value


def later(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
