"""Sleeping until a time, or until a signal says that a row has changed."""

from contextlib import suppress

from temporalio import workflow

with workflow.unsafe.imports_passed_through():
    from stepwell.adapters.temporal import WAKE


class Wakeable:
    """A workflow whose sleep a signal can cut short."""

    def __init__(self) -> None:
        self.wakes = 0
        """The number of signals so far. Note it before reading a row, and pass that to `sleep`."""
        self._last_wakes: dict[str, int] = {}

    @workflow.signal(name=WAKE, description="Has the workflow read its row again. It is harmless.")
    def wake(self, step: str = "") -> None:
        """Wake one step of a run or, if none is named, everything that sleeps."""
        self._last_wakes[step] = self.wakes = self.wakes + 1

    async def sleep(
        self, wakes_seen: int, seconds: float | None, summary: str, step: str = ""
    ) -> None:
        """Sleep until the seconds have passed, or a signal has come since `wakes_seen`."""

        def is_woken() -> bool:
            return any(self._last_wakes.get(each, 0) > wakes_seen for each in ("", step))

        if seconds is None or seconds > 0:
            with suppress(TimeoutError):
                await workflow.wait_condition(is_woken, timeout=seconds, timeout_summary=summary)
