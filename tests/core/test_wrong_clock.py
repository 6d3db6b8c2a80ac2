"""What was stored while the clock was 30 days ahead holds nothing up once it is corrected."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from grokdesk.agent.store import claims
from grokdesk.agent.store.claims import Claims
from grokdesk.db.location import open_database
from grokdesk.privacy import retention
from grokdesk.records import Request, ThreadRef
from grokdesk.runtime.queue import Journal
from grokdesk.slack.pacing import POST, START, STOP, Pacer, SharedWindows
from tests.stored import query

MONTH = 30 * 86_400


@pytest.fixture
def clock():
    clock = SimpleNamespace(ahead=0, monotonic=time.monotonic)
    clock.time = lambda: time.time() + clock.ahead
    return clock


@pytest.fixture
async def db(grokdesk_database):
    async with open_database(grokdesk_database) as db:
        yield db


async def test_shared_quotas_recover(db, clock):
    pacer = Pacer(SharedWindows(db, clock.time))
    clock.ahead = MONTH
    assert await pacer.reserve("answer", *[STOP] * 20)
    await pacer.back_off(START, "", 30)
    while await pacer.take(POST, "C1"):
        pass
    assert await pacer.left(START, STOP) == {START: 0, STOP: 0}

    clock.ahead = 0
    assert await pacer.take(POST, "C1")
    assert await pacer.left(START, STOP) == {START: 20, STOP: 20}


async def test_a_claim_lapses(db, clock, monkeypatch):
    monkeypatch.setattr(claims, "time", clock)
    clock.ahead = MONTH
    assert await Claims(db).take("alert", "first", 60)
    clock.ahead = 0
    assert await Claims(db).take("alert", "second", 2 * MONTH)
    assert not await Claims(db).take("alert", "third", 60)


@pytest.mark.postgres
async def test_a_replica_that_died_under_a_fast_clock_is_taken_over(postgres_url, monkeypatch):
    from grokdesk.runtime.replicas import holds, worker

    monkeypatch.setattr(worker, "STALLED_SECONDS", 0.5)
    async with open_database(postgres_url) as db:
        dead, alive = worker.Worker(db), worker.Worker(db)
        await dead.beat()
        await Journal(db).add(Request("held", "U1", ThreadRef("C1")))
        (job,) = await holds.Holds(db).take(dead.id, 0)
        query(postgres_url, "update replicas set beat_at = now() + '30 days'")
        async with asyncio.timeout(10):
            while await alive.stalled() != [job.hold]:
                await alive.beat()


async def test_retention_believes_a_jump_only_after_a_day(office, model, dana, clock, monkeypatch):
    model.will_say("Hello.")
    await dana.says("@Grok hello")
    threads, hours, usual = [], asyncio.Queue(), retention.apply_retention

    async def watched(*arguments):
        await usual(*arguments)
        threads.extend(query(office.database, "select count(*) from threads"))
        clock.ahead = 12 * MONTH
        hours.put_nowait(None)

    await office.stop()
    monkeypatch.setattr(retention, "time", clock)
    monkeypatch.setattr(retention, "apply_retention", watched)
    monkeypatch.setattr(retention, "RETENTION_SECONDS", 0)
    await office.start()
    for _ in range(26):
        await hours.get()
    assert threads[:26] == [1] * 25 + [0]
