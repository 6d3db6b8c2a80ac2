"""A throw-away PostgreSQL with its own folder and port, for the tests marked `postgres`."""

import asyncio
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest

EVERYWHERE = os.environ.get("GROKDESK_TEST_DATABASE") == "postgres"
QUICK = "-F -c full_page_writes=off -c autovacuum=off"
SERVER = pytest.StashKey()


def pytest_configure(config):
    """Start one server for all the workers, since every test will need it."""
    if EVERYWHERE and not hasattr(config, "workerinput"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        config.stash[SERVER] = stack.enter_context(throw_away_server())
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
    with nullcontext(pytestconfig.stash[SERVER]) if EVERYWHERE else throw_away_server() as url:
        yield url


@contextmanager
def throw_away_server():
    search = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(search))):
        pytest.fail("These tests need PostgreSQL's initdb. On Debian: apt install postgresql")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    password = uuid4().hex
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with TemporaryDirectory(prefix="grokdesk-postgres-") as folder:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "-Upostgres", "--pwfile=password", "-Amd5", "-EUTF8", "--no-locale", "-N")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' {QUICK}")
        try:
            yield f"postgresql://postgres:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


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


@pytest.fixture(scope="session")
def postgres_template(postgres_server):
    """The name of a database with the tables and no rows: a copy is quicker than making them."""
    from grokdesk.replicas.worker import Worker
    from grokdesk.store import open_store

    async def make_tables(url):
        async with open_store(url):
            await (worker := Worker(url)).join()
            await worker.leave()

    with new_database(postgres_server) as url, ThreadPoolExecutor() as apart:
        apart.submit(asyncio.run, make_tables(url)).result()
        yield url.rpartition("/")[2]


@pytest.fixture
def grokdesk_database(request, tmp_path):
    """Where the office keeps its store: on the server, under `make test-postgres`."""
    if EVERYWHERE and not request.node.get_closest_marker("sqlite"):
        server, template = map(request.getfixturevalue, ("postgres_server", "postgres_template"))
        with new_database(server, template) as url:
            yield url
    else:
        yield str(tmp_path / "grokdesk.db")
