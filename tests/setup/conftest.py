import asyncio
import os

import pytest
from click.testing import CliRunner

from grokdesk.cli import main
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.xai import XaiStandIn


@pytest.fixture
async def slack():
    async with SlackStandIn() as stand_in:
        yield stand_in


@pytest.fixture
async def model():
    async with XaiStandIn() as stand_in:
        yield stand_in


@pytest.fixture
def grokdesk(slack, model, tmp_path, monkeypatch):
    """Runs a command in an empty folder, with the stand-ins' variables and any changes to them."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("SLACK", "XAI", "GROK", "PORT"))]:
        monkeypatch.delenv(name)

    async def run(*arguments, typed=None, **changes):
        variables = slack.environment | model.environment | changes
        return await asyncio.to_thread(
            CliRunner().invoke, main, arguments, typed, variables, catch_exceptions=False
        )

    return run
