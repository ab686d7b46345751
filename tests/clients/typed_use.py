"""Never run. mypy checks it, and complains of an `ignore` that is not needed."""

from collections.abc import AsyncIterator, Iterator
from typing import assert_type

from stepwell.client import AsyncStepwell, Job, Run, Stepwell


async def use(blocking: Stepwell, awaiting: AsyncStepwell) -> None:
    assert_type(blocking.jobs.wait(blocking.jobs.start("export")), Job)
    assert_type(await awaiting.runs.wait(await awaiting.runs.start("triage")), Run)
    assert_type(blocking.runs.watch("id"), Iterator[Run])
    assert_type(awaiting.jobs.watch("id"), AsyncIterator[Job])
    blocking.jobs.start("export", scheduled_for="tomorrow")  # type: ignore[arg-type]
    await blocking.jobs.get("id")  # type: ignore[misc]
