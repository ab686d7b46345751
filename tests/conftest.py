from datetime import UTC, datetime
from itertools import chain, groupby

import pytest
from hypothesis import HealthCheck, settings

from tests.support import forking
from tests.support.housekeeping import Housekeeping
from tests.support.receiver import Receiver
from tests.support.stack import Stack

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
forking.enable()

_HOUSEKEEPING = pytest.StashKey[Housekeeping]()


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory, pytestconfig):
    """One stack for all the tests that leave it running."""
    stack = Stack(tmp_path_factory.mktemp("shared") / "data").start()
    stack.housekeeping = pytestconfig.stash[_HOUSEKEEPING] = Housekeeping(stack)
    yield stack
    stack.housekeeping.close()
    stack.stop()


@pytest.fixture(scope="session")
def stack(shared_stack):
    """The shared stack, unless a module has a fixture of this name."""
    return shared_stack


@pytest.fixture(autouse=True)
def _tidy_after_test(request):
    began = datetime.now(UTC)
    yield
    if "shared_stack" in request.fixturenames:
        housekeeping = request.config.stash[_HOUSEKEEPING]
        housekeeping.tidy(began)
        changes = housekeeping.changes_to_the_instance()
        assert not changes, f"Later tests would see this change to the shared stack: {changes}"


@pytest.fixture(autouse=True, scope="module")
def _tidy_after_module(pytestconfig):
    """What a module's own fixtures set going is left alone until its last test has ended."""
    began = datetime.now(UTC)
    yield
    if housekeeping := pytestconfig.stash.get(_HOUSEKEEPING, None):
        housekeeping.tidy(began)


@pytest.fixture
def api(stack):
    return stack.api


@pytest.fixture
def own_stack(tmp_path):
    """A stack, not yet started, that the test may break."""
    stack = Stack(tmp_path / "data")
    yield stack
    if stack.process:
        stack.stop()


@pytest.fixture
def receiver():
    receiver = Receiver()
    yield receiver
    receiver.close()


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(items):
    """Put the longest tests first, and spread the others that have a stack of their own.

    Those mostly wait for a lease or a clock. Together they would leave the processors idle, and at
    the end they would hold up the run. They go between modules, and the tests that share a module's
    browser or stack stay on one worker, so that no such fixture is made twice.
    """
    for item in filter(_uses_a_modules_fixture, items):
        item.add_marker(pytest.mark.xdist_group(item.path.stem))
    longest = [item for item in items if item.get_closest_marker("timeout")]
    others = [item for item in items if not item.get_closest_marker("timeout")]
    waiting = [item for item in others if "own_stack" in item.fixturenames]
    busy = [item for item in others if "own_stack" not in item.fixturenames]
    modules = [list(tests) for _, tests in groupby(busy, lambda item: item.path)] or [[]]
    for index, item in enumerate(waiting):
        modules[len(modules) * 2 // 3 * index // len(waiting)].insert(0, item)
    items[:] = chain(longest, *modules)


def _uses_a_modules_fixture(item):
    used = (each[-1] for name, each in item._fixtureinfo.name2fixturedefs.items() if name[0] != "_")
    return any(fixture.scope == "module" for fixture in used)
