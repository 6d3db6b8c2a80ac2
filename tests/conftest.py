import pytest

pytest_plugins = ["grokdesk.testing.fixtures"]


@pytest.fixture
def dana(office):
    return office.user("dana")


@pytest.fixture
def lee(office):
    return office.user("lee")


@pytest.fixture
def admin(office):
    return office.user("ada", admin=True)


@pytest.fixture
def team(slack):
    """A public channel that the bot has not joined."""
    return slack.add_channel("team", has_bot=False)
