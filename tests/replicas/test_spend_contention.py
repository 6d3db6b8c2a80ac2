"""Limits hold when replicas contend for them, freeze, or are cut off."""

import asyncio
import random
from contextvars import copy_context

import pytest

from grokdesk.budget import spend as ledger
from grokdesk.budget.holds import LEASE_SECONDS
from grokdesk.budget.spend import OverLimit, Spend
from grokdesk.db.location import open_database
from grokdesk.errors import StoreUnavailable
from grokdesk.records import Meter, Request, Reservation, ThreadRef, Usage
from grokdesk.runtime.replicas import fence
from grokdesk.testing.xai import Gate, Say
from tests.bot.test_spend_in_flight import holding
from tests.stored import query

pytestmark = pytest.mark.postgres

DAY, ESTIMATE, WORST = "2030-01-01", 10, 100
ONE_AT_A_TIME = Meter("day", DAY, "day", "", WORST)


@pytest.fixture
async def ledgers(postgres_url):
    async with open_database(postgres_url) as one, open_database(postgres_url) as other:
        yield Spend(one), Spend(other)


def reservation(id, *meters):
    return Reservation(
        id, DAY, Request(id, f"U{id}", ThreadRef("C0")), "m", ESTIMATE, meters, WORST
    )


async def admitted(spend, held):
    while await spend.reserve(held) is None:
        await spend.line.wait(held.id)


@pytest.mark.parametrize("seed", range(3))
async def test_questions_and_jobs_on_two_replicas_pass_no_limit_by_more_than_one(
    ledgers, postgres_url, seed
):
    chance = random.Random(seed)
    everyone = Meter("day", DAY, "day", "", chance.randrange(1000, 3000))
    own = [Meter(f"user:{n}", DAY, "day", "", chance.randrange(200, 900)) for n in range(5)]
    paid = dict.fromkeys((everyone, *own), 0)

    async def pay(number):
        spend, cost = ledgers[number % 2], chance.choice([1, WORST, chance.randrange(WORST)])
        held = reservation(str(number), *chance.sample([everyone, chance.choice(own)], 2))
        usage = Usage(ticks=cost)
        await asyncio.sleep(chance.random() / 5)
        with spend.line.leased(held.id):
            if number % 5:
                await admitted(spend, held)
                await spend.settle(held, usage, "reported")
            else:  # as a job does, inside transactions that began with another lock
                await spend.db.run(lambda: spend.hold(held), [held.id])
                await spend.db.run(lambda: spend.charge(held, usage, "reported"), [held.id])
        for meter in held.meters:
            paid[meter] += cost

    async with asyncio.timeout(30):
        ends = await asyncio.gather(*map(pay, range(150)), return_exceptions=True)
    assert {type(end) for end in ends} - {ledger.NoRoomYet} == {type(None), OverLimit}
    for meter, ticks in paid.items():
        assert (await ledgers[0].read(meter, DAY)).used == ticks < meter.limit + WORST
    assert query(postgres_url, "select id from holds") == []
    sums = "select sum(ticks) from spend_sums group by grouped_by"
    assert query(postgres_url, sums) == [paid[everyone]] * 4


async def test_a_hundred_requests_at_once_cost_a_few_round_trips(ledgers):
    spend, everyone = ledgers[0], Meter("day", DAY, "day", "", 10**6)
    many = [reservation(str(n), everyone) for n in range(100)]
    spend.db.counts.clear()
    assert all(await asyncio.gather(*map(spend.reserve, many)))
    await asyncio.gather(*(spend.settle(held, Usage(ticks=1), "reported") for held in many))
    assert (spend.db.counts["transactions"], spend.db.counts["exclusive"]) == (2, 0)
    assert 0 < spend.db.counts["round_trips"] <= 7


async def test_a_replica_that_froze_once_called_does_not_take_room_given_to_another(
    ledgers, postgres_url, monkeypatch
):
    frozen, other = ledgers
    first, late, third = (reservation(id, ONE_AT_A_TIME) for id in "123")
    await other.reserve(first)
    with frozen.line.leased(late.id):
        assert await frozen.reserve(late) is None
        await other.settle(first, Usage(ticks=0), "reported")
        assert query(postgres_url, "select state from holds") == ["called"]
        query(postgres_url, f"update holds set renewed_at = renewed_at - {LEASE_SECONDS + 1}")
        assert await other.reserve(third)
        monkeypatch.setattr(ledger, "RENEW_SECONDS", 0)
        assert await frozen.reserve(late) is None


async def test_a_replica_that_is_cut_off_frees_its_room_and_pays_when_it_is_back(
    ledgers, postgres_url, monkeypatch
):
    def refuse():
        raise StoreUnavailable("cut off")

    monkeypatch.setattr(ledger, "POLL_SECONDS", 0.05)
    cut, other = ledgers
    first, second = (reservation(id, ONE_AT_A_TIME) for id in "12")
    with cut.line.leased(first.id), other.line.leased(second.id):
        await cut.reserve(first)
        assert await other.reserve(second) is None
        cut.db.guards.append(refuse)
        settling = asyncio.create_task(cut.settle(first, Usage(ticks=30), "reported"))
        query(postgres_url, "update holds set renewed_at = renewed_at - 60 where id = '1'")
        await asyncio.wait_for(admitted(other, second), 10)
        assert (await other.read(ONE_AT_A_TIME, DAY)).used == ESTIMATE
        cut.db.guards.remove(refuse)
        await settling
        assert (await other.read(ONE_AT_A_TIME, DAY)).used == 30


async def test_a_request_that_was_taken_over_reserves_nothing_and_fails_alone(office, model, dana):
    model.will(gate := Gate(), Say("Done."))
    await dana.says("@Grok hello", wait=False)
    await holding(office, sent=1)
    spend, everyone = office.bot.services.budget.spend, Meter("day", DAY, "day", "", 10**6)
    (stale := copy_context()).run(fence.current_hold.set, fence.Hold(10**6, 0, "old"))
    outcomes = await asyncio.gather(
        asyncio.create_task(spend.reserve(reservation("old", everyone)), context=stale),
        spend.reserve(reservation("new", everyone)),
        return_exceptions=True,
    )
    assert [type(each).__name__ for each in outcomes] == ["Fenced", "list"]
    assert query(office.database, f"select id from spend where day = '{DAY}'") == ["new"]
    gate.release()
    await office.settled()
