"""Which transactions wait for which on PostgreSQL, and what each costs in round trips."""

import asyncio
import threading
from contextlib import asynccontextmanager

import psycopg
import pytest

from grokdesk.db.location import open_database
from grokdesk.records import ThreadRef
from tests.stored import query

pytestmark = pytest.mark.postgres

HERE, THERE = ThreadRef("C1", "1.0"), ThreadRef("C1", "2.0")
WAITING = """select 1 from pg_stat_activity
    where datname = current_database() and wait_event = 'advisory'"""
NOTES = "select key from unscrubbed order by key"


@pytest.fixture
async def dbs(postgres_url):
    async with open_database(postgres_url) as one, open_database(postgres_url) as other:
        yield one, other


@asynccontextmanager
async def holding(db, locks):
    """Keep a transaction open, with a row that it has yet to commit."""
    has_locks, ends = threading.Event(), threading.Event()

    def work():
        db.insert("unscrubbed", key="held")
        has_locks.set()
        ends.wait(20)

    task = asyncio.create_task(db.run(work, locks))
    await asyncio.to_thread(has_locks.wait)
    yield task
    ends.set()
    await asyncio.wait([task])


@pytest.mark.parametrize(
    ("first", "second"),
    [([HERE], [THERE, HERE]), (["total"], ["total"]), ([HERE], None), (None, [HERE]), (None, [])],
)
async def test_those_that_share_a_lock_or_name_none_take_turns(dbs, first, second):
    one, other = dbs
    async with holding(one, first):
        later = asyncio.create_task(other.run(lambda: other.column(NOTES), second))
        while not await asyncio.to_thread(query, one.url, WAITING):
            assert not later.done()
    assert await later == ["held"]


async def test_another_thread_and_a_reader_wait_for_nobody(dbs):
    db, _ = dbs
    async with holding(db, [HERE]):
        assert await db.run(lambda: db.column(NOTES), [THERE]) == []
        assert await db.read(lambda: db.column(NOTES)) == []


async def test_a_reader_sees_one_snapshot_and_cannot_write(dbs):
    db, _ = dbs

    def twice():
        before = db.column(NOTES)
        query(db.url, "insert into unscrubbed values ('new')")
        return before, db.column(NOTES)

    assert await db.read(twice) == ([], [])
    assert await db.read(lambda: db.column(NOTES)) == ["new"]
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        await db.read(lambda: db.defer("delete from unscrubbed"))


async def test_a_total_stays_exact_under_contention(dbs):
    def count_on(db):
        db.defer_insert("unscrubbed", key=str(db.value("select count(*) from unscrubbed")))

    await asyncio.gather(*(db.run(lambda db=db: count_on(db), ["total"]) for db in dbs * 50))
    assert query(dbs[0].url, "select count(*) from unscrubbed") == [100]


async def test_a_deadlock_is_tried_again_and_counts_once(dbs):
    db, both, runs = dbs[0], threading.Barrier(2), []

    def work(name, other):
        runs.append(name)
        db.execute("insert into unscrubbed values (?)", name)
        if runs.count(name) == 1:
            both.wait(10)
        db.lock(other)

    await asyncio.gather(
        db.run(lambda: work("a", "b"), ["a"]), db.run(lambda: work("b", "a"), ["b"])
    )
    assert (len(runs), query(db.url, NOTES)) == (3, ["a", "b"])


async def test_deferred_statements_share_a_round_trip_and_fail_together(dbs):
    db, _ = dbs

    def add(*keys):
        for key in keys:
            db.defer("insert into unscrubbed values (?)", key)
        return db.defer(NOTES)

    with pytest.raises(psycopg.errors.UniqueViolation):
        await db.run(lambda: add("x", "x"))
    db.counts.clear()
    assert (await db.run(lambda: add("a", "b"))).column() == ["a", "b"]
    assert await db.read(lambda: db.column(NOTES)) == ["a", "b"]
    assert db.counts["round_trips"] == 2


async def test_a_batch_larger_than_the_sockets_buffers_goes_through(dbs):
    db, text = dbs[0], "é" * 1_000_000
    results = await db.run(lambda: [db.defer("select ?::text", text) for _ in range(10)], [])
    assert all(result.value() == text for result in results)


async def test_a_cancelled_transaction_ends_before_its_caller_cleans_up(dbs):
    db, _ = dbs
    async with holding(db, ["total"]) as task:
        task.cancel()
        assert await db.run(lambda: db.column(NOTES), []) == []
        assert not task.done()
    assert task.cancelled()
    assert query(db.url, NOTES) == ["held"]
