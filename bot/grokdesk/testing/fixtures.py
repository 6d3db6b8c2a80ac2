"""The pytest plugin. Every project's pytest loads it, so the bot is imported only when used."""

import inspect
import os
from collections.abc import AsyncIterator, Generator, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from grokdesk.testing.office import Office
    from grokdesk.testing.slack import SlackStandIn
    from grokdesk.testing.xai import XaiStandIn

OFFICE: "pytest.StashKey[Office]" = pytest.StashKey()

if find_spec("pytest_asyncio"):
    from pytest_asyncio import fixture as async_fixture
else:

    def async_fixture(function: Any) -> Any:  # type: ignore[no-redef]
        @pytest.fixture(name=function.__name__)
        def missing() -> None:
            from grokdesk.extras import needs_extra

            pytest.fail(needs_extra("The test kit", "testing"), pytrace=False)

        return missing


@pytest.fixture
def grokdesk_project(request: pytest.FixtureRequest) -> Path | None:
    """The folder that holds your `actions/`: the nearest above the test, unless you override it."""
    return next((each for each in request.path.parents if (each / "actions").is_dir()), None)


@pytest.fixture
def grokdesk_database(tmp_path: Path) -> str:
    """Where the bot keeps its store. Override it with the URL of an empty PostgreSQL database."""
    return str(tmp_path / "grokdesk.db")


@pytest.fixture
def grokdesk_isolation(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Keep actions from the project's real .env and files, and from the shell's secrets."""
    from grokdesk.config.environment import SECRET_NAME, URL_PASSWORD

    monkeypatch.chdir(tmp_path)
    for name, value in list(os.environ.items()):
        if SECRET_NAME.search(name) or URL_PASSWORD.search(value):
            monkeypatch.delenv(name)


@pytest.fixture
def _grokdesk_logs() -> Iterator[None]:
    """structlog's default draws each traceback with its locals, which takes seconds."""
    import structlog
    from structlog.dev import ConsoleRenderer, plain_traceback

    if structlog.is_configured():
        yield
        return
    structlog.configure([ConsoleRenderer(colors=False, exception_formatter=plain_traceback)])
    yield
    structlog.reset_defaults()


@async_fixture
async def office(
    request: pytest.FixtureRequest,
    tmp_path: Path,
    grokdesk_project: Path | None,
    grokdesk_database: str,
    grokdesk_isolation: None,
    _grokdesk_logs: None,
) -> AsyncIterator["Office"]:
    """A running bot with the kit's manifest. It retries as ever, but without the pauses."""
    import stamina

    from grokdesk.testing.office import Office

    with stamina.set_testing(True, attempts=100, cap=True):
        async with Office(tmp_path, project=grokdesk_project) as office:
            request.node.stash[OFFICE] = office
            office.database = grokdesk_database
            await office.start()
            yield office
    if problems := office.model.problems:
        pytest.fail(f"The xAI stand-in refused a request: {'; '.join(problems)}", pytrace=False)


@pytest.fixture
def slack(office: "Office") -> "SlackStandIn":
    """The stand-in for Slack."""
    return office.slack


@pytest.fixture
def model(office: "Office") -> "XaiStandIn":
    """The stand-in for xAI, which says only what it is scripted to."""
    return office.model


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_pycollect_makeitem(obj: object) -> Generator[None, Any, Any]:
    """Mark the async tests that use the kit, before pytest-asyncio looks for its mark."""
    made = yield
    if inspect.iscoroutinefunction(obj) and isinstance(made, list):
        for item in made:
            uses_kit = "grokdesk_isolation" in getattr(item, "fixturenames", ())
            if uses_kit and not item.get_closest_marker("asyncio"):
                item.add_marker("asyncio")
    return made


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when == "call" and OFFICE in item.stash:
        report.sections.append(("The conversation", item.stash[OFFICE].transcript()))
    return report
