"""The program that kills sandboxes whose lease is running out, even if their worker is paused.

Each line of input is a process group and its deadline on the monotonic clock, or 0 to forget it.
"""

import os
import select
import signal
import time
from contextlib import suppress


def kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def main() -> None:
    deadlines: dict[int, float] = {}
    unread = b""
    while True:
        wait = max(0, min(deadlines.values()) - time.monotonic()) if deadlines else None
        if not select.select([0], [], [], wait)[0]:
            group = min(deadlines, key=deadlines.__getitem__)
            kill(group)
            del deadlines[group]
        elif data := os.read(0, 65536):
            *lines, unread = (unread + data).split(b"\n")
            deadlines |= {int(group): float(at) for group, at in map(bytes.split, lines)}
            deadlines = {group: at for group, at in deadlines.items() if at}
        else:  # The worker has gone.
            break
    for group in deadlines:
        kill(group)


if __name__ == "__main__":
    main()
