"""Queries from a test, on connections that outlive one query.

Signing in to PostgreSQL costs more than most queries, and a test that waits asks again and again.
The connections live on a thread of their own, since a browser takes the test's event loop.
"""

import asyncio
import threading
from functools import cache

import asyncpg

_IDLE_SECONDS = 1


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _run(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()


@cache
def _pool(url):
    async def create():
        return await asyncpg.create_pool(
            url, min_size=0, max_inactive_connection_lifetime=_IDLE_SECONDS, statement_cache_size=0
        )

    return _run(create())


def fetch(url, query, *arguments):
    return _run(_pool(url).fetch(query, *arguments))
