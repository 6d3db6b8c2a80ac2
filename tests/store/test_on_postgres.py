"""What the store promises of its connection to PostgreSQL."""

import asyncio
import threading
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from contextvars import ContextVar

import pytest
from yarl import URL

from grokdesk.db.location import examine, open_database
from grokdesk.errors import SetupError, StoreUnavailable
from tests.stored import query

pytestmark = pytest.mark.postgres

HANG_UP = """select pg_terminate_backend(pid, 5000) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid()"""


@pytest.fixture
async def dbs(postgres_url):
    """Three connections, which all started on the empty database at once."""
    async with AsyncExitStack() as stack:
        opening = (stack.enter_async_context(open_database(postgres_url)) for _ in range(3))
        yield await asyncio.gather(*opening)


def count_on(db):
    """Read and then write, which is right only if nothing comes between."""
    number = db.value("select count(*) from unscrubbed")
    db.execute("insert into unscrubbed values (?)", str(number))
    return number


async def test_transactions_run_alone_across_connections(dbs):
    counts = (db.run(lambda db=db: count_on(db)) for db in dbs * 30)
    assert sorted(await asyncio.gather(*counts)) == list(range(90))


async def test_values_come_back_as_they_do_from_sqlite(dbs):
    db, now = dbs[0], 1_800_000_000.123456

    def work():
        db.insert("totals", period="p", scope="a\0b", ticks=2**40, warned=True)
        db.insert("claims", key="100%?", holder="", expires_at=now)
        return (
            db.value("select sum(ticks) + sum(warned) from totals where scope = ?", "a\0b"),
            db.value("select expires_at from claims where key like '1%?' and holder = ?", ""),
        )

    assert repr(await db.run(work)) == repr((2**40 + 1, now))


async def test_a_guard_sees_its_callers_context_and_can_refuse(dbs):
    db, caller = dbs[0], ContextVar("caller")
    db.guards.append(caller.get)
    with pytest.raises(LookupError):
        await db.run(lambda: count_on(db))
    caller.set("known")
    assert await db.run(lambda: count_on(db)) == 0


async def test_a_stalled_replica_loses_the_lock_and_commits_nothing(dbs):
    stalled, other, _ = dbs
    has_lock, wakes = threading.Event(), threading.Event()

    def stall():
        count_on(stalled)
        has_lock.set()
        wakes.wait(20)

    stalling = asyncio.create_task(stalled.run(stall))
    await asyncio.to_thread(has_lock.wait)
    assert await other.run(lambda: count_on(other)) == 0
    wakes.set()
    with pytest.raises(StoreUnavailable):
        await stalling
    assert await stalled.run(lambda: count_on(stalled)) == 1


async def test_connections_and_listeners_come_back_by_themselves(dbs, postgres_url):
    db, listener, _ = dbs
    async with aclosing(listener.listen("news")) as news:
        assert await anext(news) is None
        with pytest.raises(StoreUnavailable):
            await db.run(lambda: (db.notify("news"), count_on(db), query(postgres_url, HANG_UP)))
        assert await anext(news) is None
        await db.run(lambda: db.notify("news"))
        await asyncio.wait_for(anext(news), 10)
    assert await listener.run(lambda: count_on(listener)) == 0


async def test_a_server_that_turns_read_only_is_an_outage(dbs):
    db = dbs[0]
    await db.run(lambda: db.execute("set default_transaction_read_only = on"))
    with pytest.raises(StoreUnavailable, match="read-only"):
        await db.run(lambda: count_on(db))
    assert await db.run(lambda: count_on(db)) == 0


@asynccontextmanager
async def losing_a_reply(url, armed):
    """A relay that, once armed, passes on what comes next and hangs up instead of answering."""

    async def relay(from_client, to_client):
        from_server, to_server = await asyncio.open_connection(url.host, url.port)
        is_cut = False

        async def forward():
            nonlocal is_cut
            with suppress(ConnectionError):
                while data := await from_client.read(2**16):
                    if armed.is_set():
                        armed.clear()
                        is_cut = True
                    to_server.write(data)

        forwarding = asyncio.create_task(forward())
        while (data := await from_server.read(2**16)) and not is_cut:
            to_client.write(data)
        forwarding.cancel()
        to_client.close()
        to_server.close()

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield str(url.with_port(server.sockets[0].getsockname()[1]))


async def test_a_commit_whose_reply_was_lost_counts_once(postgres_url):
    armed = asyncio.Event()
    async with losing_a_reply(URL(postgres_url), armed) as url, open_database(url) as db:
        assert await db.run(lambda: (count_on(db), armed.set())[0]) == 0
        assert not armed.is_set()
        assert await db.run(lambda: count_on(db)) == 1


async def test_the_probe_changes_nothing_and_a_newer_format_is_refused(postgres_url):
    assert "at the next start" in examine(postgres_url)
    assert query(postgres_url, "select to_regclass('requests')") == [None]
    async with open_database(postgres_url):
        assert "is up to date" in examine(postgres_url)
    query(postgres_url, "update schema_version set version = 99")
    with pytest.raises(SetupError, match="format 99"):
        examine(postgres_url)
    with pytest.raises(SetupError, match="format 99"):
        await open_database(postgres_url).__aenter__()


@pytest.mark.parametrize("password", ["okapi", "okapi@okapi", "okapi/okapi", "okapi%zz", "okapi x"])
async def test_no_message_shows_the_password(postgres_url, password):
    url = URL(postgres_url)
    for scheme in ("postgres", "postgresql+psycopg"):
        wrong = f"{scheme}://postgres:{password}@{url.host}:{url.port}{url.path}"
        with pytest.raises(SetupError) as opening:
            await open_database(wrong).__aenter__()
        with pytest.raises(SetupError) as probing:
            examine(wrong)
        assert "okapi" not in f"{opening.value} {probing.value}"
