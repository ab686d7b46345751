import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One stack for all the tests that leave it running."""
    stack = Stack(tmp_path_factory.mktemp("shared") / "data").start()
    yield stack
    stack.stop()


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


def pytest_collection_modifyitems(items):
    """Tests with a stack of their own are the slow ones, and must not be left for the end."""
    items.sort(key=lambda item: "own_stack" not in item.fixturenames)
