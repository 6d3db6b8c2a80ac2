import pytest

from grokdesk.config import Environment


@pytest.fixture
def environment():
    return Environment.load()


@pytest.fixture
def needed(environment):
    """Gives a variable's value, or skips the test."""
    return lambda name: environment.variables.get(name) or pytest.skip(f"{name} is not set")
