from contextlib import AsyncExitStack

import pytest

from grokdesk.app import running
from grokdesk.config import Environment, ManifestFile


@pytest.fixture
def grokdesk_database(postgres_url):
    return postgres_url


class Replica:
    """A bot in this process, which Slack reaches by HTTP so that a test can choose the receiver."""

    def __init__(self, office, bot, stop):
        self.slack, self.bot, self.stop = office.slack, bot, stop

    def receives(self):
        self.slack.request_url = f"http://127.0.0.1:{self.bot.port}/slack/events"


@pytest.fixture
async def pair(office):
    office.variables |= {
        "SLACK_APP_TOKEN": "",
        "SLACK_SIGNING_SECRET": office.slack.signing_secret,
        "PORT": "0",
    }
    await office.restart()
    environment = Environment.of(office.environment)
    async with AsyncExitStack() as stack:
        second = running(environment, ManifestFile.open(environment), 0, office.now)
        bot = await stack.enter_async_context(second)
        yield Replica(office, office.bot, office.stop), Replica(office, bot, stack.aclose)
