import asyncio
import inspect

import pytest

from stepwell.client import AsyncStepwell, Stepwell
from stepwell.client.resource import Resource


class Awaited:
    """The asynchronous client on a real event loop, so that one test serves for both."""

    def __init__(self, inner, runner):
        self._inner, self._runner = inner, runner

    def __getattr__(self, name):
        member = getattr(self._inner, name)
        if isinstance(member, Resource):
            return Awaited(member, self._runner)
        return lambda *args, **kwargs: self._settle(member(*args, **kwargs))

    def _settle(self, work):
        return self._runner.run(work) if inspect.iscoroutine(work) else self._each(work)

    def _each(self, items):
        async def following():
            return await anext(items, None)

        while (item := self._runner.run(following())) is not None:
            yield item


@pytest.fixture(params=["blocking", "async"])
def connect(request):
    made = []

    def make(*args, **options):
        is_async = request.param == "async"
        made.append((AsyncStepwell if is_async else Stepwell)(*args, **options))
        return Awaited(made[-1], runner) if is_async else made[-1]

    with asyncio.Runner() as runner:
        yield make
        for each in made:
            runner.run(each.aclose()) if request.param == "async" else each.close()


@pytest.fixture
def client(connect, api):
    return connect(api.url, api.key)
