"""Grants the slots of concurrency buckets.

A job or a run holds one from `granted_at` to its end.
"""

import hashlib
from uuid import UUID

from stepwell.core.buckets import Bucket, key_in
from stepwell.core.fairness import Share
from stepwell.core.jsonvalue import Json, RawJson, encode
from stepwell.db.transactions import kept_alive
from stepwell.resources.change import Change
from stepwell.resources.executions import bucket_store
from stepwell.resources.executions.rows import (
    BucketedRow,
)
from stepwell.resources.executions.starting import advance_later
from stepwell.resources.executions.store import JOBS, RUNS
from stepwell.resources.executions.waking import wake_job, wake_run


async def key_of(change: Change, definition_id: UUID, bucket: Bucket, input_: Json) -> str:
    """Return the key of the bucket that this input goes into. Raises Invalid."""
    arguments = bucket.key, bucket.root, input_
    if not isinstance(input_, RawJson):
        return key_in(*arguments)
    making = change.backend.subprocesses.call(
        key_in, *arguments, key=definition_id, size=len(input_.data)
    )
    return await kept_alive(change.sql, making)


def bucket_of(key: str) -> bytes:
    """Return the key's hash, since a key may be long, and may come from a hidden input."""
    return hashlib.sha256(encode(key)).digest()


async def join(change: Change, member: BucketedRow) -> None:
    """Put a new run or job in its bucket's queue, if it has a bucket."""
    if member.bucket:
        await bucket_store.lock(change.sql, member.bucket)
        await fill(change, member)


async def fill(change: Change, member: BucketedRow) -> list[UUID]:
    """Grant what fits in this job's or run's bucket, if it has one. The change holds its lock."""
    granted = []
    while member.bucket and (grant := await bucket_store.grant_next(change.sql, member.bucket)):
        granted.append(grant.id)
        if grant.id == member.id:  # Its own workflow is about to read it anyway.
            continue
        if grant.queued_in:
            advance_later(change, RUNS if grant.is_run else JOBS, Share(grant.queued_in))
        elif grant.is_run:
            await wake_run(change, grant.id)
        else:
            wake_job(change, grant.workflow_id)
    return granted
