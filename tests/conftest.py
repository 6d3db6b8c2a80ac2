import gc
import json
import os

import pytest
import structlog

from grokdesk.testing.office import kit_manifest
from grokdesk.testing.ports import reserved_port

pytest_plugins = ["tests.postgres"]

# The ways of reaching the model: each one's settings, and what it has.
WAYS = {
    "stored": ({}, {"chains", "kept_reasoning", "server_tools"}),
    "unstored": ({"store": False}, {"kept_reasoning", "server_tools"}),
    "chat_completions": ({"api": "chat_completions"}, set()),
}
CHOSEN_WAY = os.environ.get("GROKDESK_TEST_WAY")


def pytest_collection_finish():
    # Otherwise every full collection walks all the imported SDKs again.
    gc.freeze()
    gc.set_threshold(50_000)  # each test builds a bot, and the default collects many times in it


@pytest.fixture(autouse=True)
def plain_logs():
    """structlog's default draws each traceback with its locals, which takes seconds."""
    structlog.reset_defaults()  # a command run by an earlier test sets up its own logging
    structlog.configure(processors=[structlog.processors.KeyValueRenderer()])


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("every_way") and not CHOSEN_WAY:
        metafunc.parametrize("way", WAYS, indirect=True)


@pytest.fixture(autouse=True)
def way(request):
    """Writes the manifest that the office will find."""
    name = getattr(request, "param", CHOSEN_WAY or "stored")
    settings, features = WAYS[name]
    for needs in request.node.iter_markers("needs"):
        if not features.issuperset(needs.args):
            pytest.skip(f"{name} lacks {' or '.join(needs.args)}")
    if settings and "office" in request.fixturenames:
        manifest = kit_manifest()
        manifest["model"] |= settings
        (request.getfixturevalue("tmp_path") / "manifest.json").write_text(json.dumps(manifest))
    return name


@pytest.fixture
def grokdesk_project():
    """An admin's own actions in this checkout are no part of these tests."""


@pytest.fixture
def grokdesk_isolation():
    """Some of these tests start programs from the checkout, or use real keys on purpose."""


@pytest.fixture
def port():
    with reserved_port() as port:
        yield port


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


@pytest.fixture
def without_retention(monkeypatch):
    """Retention's first pass, which runs alone in the background, would upset a test's counts."""

    async def skip(*_):
        pass

    monkeypatch.setattr("grokdesk.privacy.retention.apply_retention", skip)


@pytest.fixture
async def desk():
    """An MCP server that each person signs in to."""
    from grokdesk.testing.tickets import TicketDesk

    async with TicketDesk() as desk:
        yield desk
