import pytest

from tests.deploy.installation import Installation


@pytest.fixture
def install(stack, tmp_path):
    """Makes installations that the test may break, on the shared stack's servers."""
    made = []

    def install(**env):
        made.append(Installation(stack, tmp_path / str(len(made)), **env))
        return made[-1]

    yield install
    for each in made:
        each.kill()
