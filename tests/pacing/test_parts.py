"""What it costs a call to keep its pages over a wait."""

import asyncio

from stepwell.core.interpreter.records import StepRecord
from stepwell.core.timeouts import WorkTimeout
from stepwell.effects.tools.parts import Parts


class YieldingJournal:
    """A journal that lets the event loop run, so that a timeout which is due would strike."""

    def __init__(self):
        self.records, self.loaded = {}, []

    async def recall(self, path):
        await asyncio.sleep(0)
        return self.records

    async def load(self, payloads):
        await asyncio.sleep(0)
        self.loaded += [each.value for each in payloads]

    async def write(self, record, *, durably):
        await asyncio.sleep(0)
        self.records[record.step_id] = record


def test_kept_pages_are_read_once_and_use_none_of_the_timeout():
    journal, step = YieldingJournal(), StepRecord("", "get", "tool")

    async def read_pages():
        async with WorkTimeout(0).running():
            for number in range(3):
                parts = Parts(journal, step)
                await parts.bookmark()
                await parts.keep([number], f"after {number}")
            return await parts.items()

    assert asyncio.run(read_pages()) == [0, 1, 2]
    assert journal.loaded == ["after 0", "after 1", [0], [1], [2]]
