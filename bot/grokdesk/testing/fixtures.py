"""Pytest fixtures. They need pytest-asyncio."""

from collections.abc import AsyncIterator
from pathlib import Path

import pytest
import pytest_asyncio
import stamina

from grokdesk.testing.office import Office
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.xai import XaiStandIn


@pytest_asyncio.fixture
async def office(tmp_path: Path) -> AsyncIterator[Office]:
    """A running bot with the default manifest. It retries as ever, but without the pauses."""
    with stamina.set_testing(True, attempts=100, cap=True):
        async with Office(tmp_path) as office:
            await office.start()
            yield office
    if office.model.problems:
        pytest.fail(f"The xAI stand-in refused a request: {office.model.problems}")


@pytest.fixture
def slack(office: Office) -> SlackStandIn:
    return office.slack


@pytest.fixture
def model(office: Office) -> XaiStandIn:
    return office.model
