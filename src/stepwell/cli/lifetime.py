"""Running a server until it is told to stop."""

import asyncio
import gc
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import uvloop


def run_until_signalled(server: Coroutine[Any, Any, None]) -> None:
    """Run a server until SIGINT, SIGTERM or SIGHUP cancels it, once, and let it clean up."""

    async def supervise() -> None:
        task = asyncio.create_task(server)
        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        loop = asyncio.get_running_loop()

        def stop() -> None:
            task.cancel()
            for number in signals:
                loop.add_signal_handler(number, lambda: None)

        for number in signals:
            # Under nohup, a hang-up is meant to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                loop.add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await task

    # The modules are loaded by now and stay for good, so the collector need not look at them.
    gc.freeze()
    uvloop.run(supervise())


async def forever() -> None:
    await asyncio.Event().wait()
