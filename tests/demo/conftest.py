import pytest

from grokdesk.config import Environment
from grokdesk.demo.playground.server import serving
from grokdesk.demo.playground.studio import open_studio


@pytest.fixture
async def studio(tmp_path):
    own = Environment.of({"GROKDESK_MANIFEST": str(tmp_path / "manifest.json")})
    async with open_studio(own) as studio:
        yield studio


@pytest.fixture
async def page(studio):
    from tests.demo.browser import chromium  # Playwright is slow to import

    async with serving(studio) as server, chromium(server.url) as page:
        yield page
