"""Each test here runs twice: in `make test` against the stand-ins, and in `make test-live`."""

from contextlib import AsyncExitStack

import pytest

from grokdesk.config import Environment, ManifestFile
from grokdesk.setup.live.check import open_model, open_slack
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.xai import XaiStandIn
from tests.live.pretend import like_grok


@pytest.fixture(
    params=["stand-in", pytest.param("real", marks=[pytest.mark.live, pytest.mark.timeout(420)])]
)
async def stand_ins(request):
    """Slack's and xAI's, or None against the real services."""
    if request.param == "real":
        yield None
        return
    async with AsyncExitStack() as stack:
        slack = await stack.enter_async_context(SlackStandIn())
        xai = await stack.enter_async_context(XaiStandIn())
        slack.add_channel("live", members=[slack.add_user("dana")])
        slack.add_channel("unjoined", has_bot=False)
        xai.responder = like_grok
        yield slack, xai


@pytest.fixture
def environment(stand_ins, tmp_path, monkeypatch):
    if not stand_ins:
        return Environment.load()
    monkeypatch.chdir(tmp_path)
    slack, xai = stand_ins
    live = {
        "GROKDESK_LIVE_CHANNEL": "live",
        "GROKDESK_LIVE_UNJOINED": "unjoined",
        "GROKDESK_LIVE_PERSON": "1",
    }
    return Environment.of(slack.environment | xai.environment | live)


@pytest.fixture
def needed(environment):
    """Gives a variable's value, or skips the test."""
    return lambda name: environment.variables.get(name) or pytest.skip(f"{name} is not set")


@pytest.fixture
def file(environment):
    return ManifestFile.open(environment)


def must_pass(finding):
    assert finding.status == "ok", finding


@pytest.fixture
async def grok(needed, environment, file):
    """The doctor's steps with the model. What they store is deleted."""
    needed("XAI_API_KEY")
    async with open_model(environment, file.current, must_pass) as steps:
        yield steps


@pytest.fixture
async def chat(needed, environment, file):
    """The doctor's steps in Slack, in a new thread that is deleted afterwards."""
    needed("SLACK_BOT_TOKEN")
    async with open_slack(environment, file, needed("GROKDESK_LIVE_CHANNEL"), must_pass) as steps:
        await steps.thread()
        yield steps
