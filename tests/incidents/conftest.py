from tests.deploy.conftest import install

__all__ = ["install"]
