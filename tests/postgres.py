"""A throw-away PostgreSQL, and a database in it for each test marked `postgres`."""

import asyncio
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import pytest

from bench.faults.server import throw_away_server

EVERYWHERE = os.environ.get("GROKDESK_TEST_DATABASE") == "postgres"
SERVER = pytest.StashKey()


def pytest_configure(config):
    """Start one server for all the workers, since every test will need it."""
    if EVERYWHERE and not hasattr(config, "workerinput"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        config.stash[SERVER] = stack.enter_context(throw_away_server()).url
    elif EVERYWHERE:
        config.stash[SERVER] = config.workerinput["postgres"]


def pytest_configure_node(node):
    node.workerinput["postgres"] = node.config.stash.get(SERVER, None)


def pytest_itemcollected(item):
    uses_store = "grokdesk_database" in item.fixturenames
    if EVERYWHERE and uses_store and not item.get_closest_marker("sqlite"):
        item.add_marker("postgres")


@pytest.fixture(scope="session")
def postgres_server(pytestconfig):
    """The URL of the server, as its superuser and with no database."""
    if EVERYWHERE:
        yield pytestconfig.stash[SERVER]
    else:
        with throw_away_server() as server:
            yield server.url


@contextmanager
def new_database(server, template="template1"):
    import psycopg

    name = f"test_{uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
        db.execute(f"create database {name} template {template}")
    yield f"{server}/{name}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
        db.execute(f"drop database {name} with (force)")


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database, as the superuser."""
    with new_database(postgres_server) as url:
        yield url


def make_tables(location):
    from grokdesk.db.location import open_database

    async def migrate():
        async with open_database(location):
            pass

    with ThreadPoolExecutor() as apart:
        apart.submit(asyncio.run, migrate()).result()


@pytest.fixture(scope="session")
def postgres_template(postgres_server):
    """The name of a database with the tables and no rows: a copy is quicker than making them."""
    with new_database(postgres_server) as url:
        make_tables(url)
        yield url.rpartition("/")[2]


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """The same, as a file."""
    path = tmp_path_factory.mktemp("template") / "grokdesk.db"
    make_tables(str(path))
    return path


@pytest.fixture
def grokdesk_database(request, tmp_path):
    """Where the office keeps its store: on the server, under `make test-postgres`."""
    if EVERYWHERE and not request.node.get_closest_marker("sqlite"):
        server, template = map(request.getfixturevalue, ("postgres_server", "postgres_template"))
        with new_database(server, template) as url:
            yield url
    else:
        if "office" in request.fixturenames:
            shutil.copy(request.getfixturevalue("sqlite_template"), tmp_path)
        yield str(tmp_path / "grokdesk.db")
