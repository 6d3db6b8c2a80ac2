"""A limit holds with many questions in flight, and those in line are served in good order."""

import asyncio
import random
import time

import pytest

from grokdesk.budget import meters as days
from grokdesk.budget import spend as ledger
from grokdesk.budget.holds import LEASE_SECONDS
from grokdesk.budget.spend import OverLimit
from grokdesk.db.location import open_database
from grokdesk.records import Meter, Request, Reservation, ThreadRef, Usage, to_ticks
from grokdesk.slack.commands.usage import UsageReport
from grokdesk.testing.xai import Gate, Say, Search, Spend
from tests.stored import query

ASK = "Ask an admin for more"


def spent(office):
    return sum(query(office.database, "select ticks from spend")) / to_ticks(1)


async def holding(office, **counts):
    """Wait until so many requests are in each state."""
    sql = "select count(distinct id) from holds where state = '{}'"
    async with asyncio.timeout(30):
        while any(query(office.database, sql.format(s)) != [n] for s, n in counts.items()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def flood(office, people, receivers=(), *, in_flight):
    """Ask at once, for $0.25 each, and answer only when all are in flight or in line."""
    gate, threads = Gate(), []
    for number, person in enumerate(people):
        office.model.will(gate, Say("Done."), usd=0.25)
        if receivers:
            receivers[number % len(receivers)].receives()
        threads.append(await person.says("@Grok hello", wait=False))
    await holding(office, sent=in_flight, waiting=len(people) - in_flight)
    gate.release()
    await office.settled()
    return threads


@pytest.fixture
async def busy(office, model, dana):
    """One request at a time fits, and dana's is in flight until the gate is released."""
    office.configure(limits={"usd_per_day": 1})
    model.responder = lambda seen: [Say("Done.")]
    model.will(gate := Gate(), Say("Done."))
    await dana.says("@Grok first", wait=False)
    await gate.reached()
    return gate


@pytest.mark.parametrize("people", [100, 1])
async def test_100_dear_questions_at_once_spend_only_the_limit(office, people):
    office.configure(limits={"usd_per_day": 5} if people > 1 else {})
    askers = [office.user(f"person{number}") for number in range(people)] * (100 // people)
    threads = await flood(office, askers, in_flight=5)
    assert spent(office) == 5
    assert sum(thread.answers == ["Done."] for thread in threads) == 20
    assert sum(ASK in thread.last.buttons for thread in threads) == 80
    assert query(office.database, "select id from holds") == []


async def test_people_in_line_take_turns(office, model, dana, lee, busy):
    for number, person in enumerate([dana, dana, dana, dana, lee], 1):
        await person.says(f"@Grok question {number}", wait=False)
        await holding(office, waiting=number)
    busy.release()
    await office.settled()
    assert [seen.history[-1].text[-1] for seen in model.requests[1:]] == list("12534")


async def test_one_persons_line_delays_nobody_else(office, slack, model, dana, lee):
    office.configure(limits={"usd_per_user_day": 1, "usd_per_day": 3})
    model.responder = lambda seen: [Say("Done.")]
    model.will(gate := Gate(), Say("Done."))
    for _ in range(5):
        await dana.says("@Grok hello", wait=False)
    await gate.reached()
    await holding(office, sent=1, waiting=4)
    thread = await lee.says("@Grok hello", wait=False)
    await slack.until(lambda: thread.answers == ["Done."])
    gate.release()
    await office.settled()


async def test_a_question_in_line_can_be_stopped_and_costs_nothing(office, slack, lee, busy):
    thread = await lee.says("@Grok hello", wait=False)
    await holding(office, waiting=1)
    await lee.says("@Grok stop", thread, wait=False)
    await slack.until(lambda: "Stopped." in thread.last.text)
    await holding(office, waiting=0)
    busy.release()
    await office.settled()
    assert (len(office.model.requests), spent(office)) == (1, 0.001)


async def test_a_tool_switched_off_during_the_wait_is_not_offered(office, model, lee, busy):
    thread = await lee.says("@Grok hello", wait=False)
    await holding(office, waiting=1)
    office.configure(tools={"web_search": {"enabled": False}})
    busy.release()
    await office.settled()
    assert ["web_search" in seen.tools for seen in model.requests] == [True, False]
    assert thread.answers == ["Done."]


async def test_warnings_and_usage_leave_out_what_is_in_flight(office, slack, model, dana, admin):
    office.configure(model={"prices": {"grok-4.3": {"input": 0, "output": 225}}})
    office.configure(limits={"usd_per_day": 2.2})
    model.will(gate := Gate(), Say("Done."), usd=0)
    await dana.says("@Grok slow", wait=False)
    await gate.reached()
    model.will_say("Done.", usd=0.9)
    thread = await dana.says("@Grok quick", wait=False)
    await slack.until(lambda: thread.answers)
    await holding(office, sent=1)
    services = office.bot.services
    report = UsageReport(
        ledger.Spend(services.db), office.manifest_file, services.directory, services.access
    )
    summary = await report.summary(dana.id)
    gate.release()
    await office.settled()
    assert summary.count("you have spent $0.90") == 2
    assert not admin.dm.messages


@pytest.mark.parametrize("age", [LEASE_SECONDS - 1, -30 * 86_400])
async def test_a_dead_process_keeps_only_its_estimate(office, model, dana, age):
    office.configure(limits={"usd_per_day": 1})
    day, db = str(days.today()), office.bot.services.db
    meter = Meter("day", day, "day", "", to_ticks(1))
    request = Request("lost", "U0", ThreadRef("C0"))
    await ledger.Spend(db).reserve(
        Reservation("lost", day, request, "grok-4.3", to_ticks(0.02), [meter], to_ticks(1))
    )
    query(office.database, f"update holds set renewed_at = {time.time() - age}")
    model.will_say("Done.", usd=0.1)
    assert (await dana.says("@Grok hello")).answers == ["Done."]
    reading = await ledger.Spend(db).read(meter, day)
    assert (reading.used, reading.in_flight) == (to_ticks(0.12), 0)


async def test_a_resumed_request_does_not_wait_for_its_own_old_hold(grokdesk_database):
    request, meter = (
        Request("q", "U0", ThreadRef("C0")),
        Meter("day", "d", "day", "", 100),
    )
    for life in "first", "second":
        async with open_database(grokdesk_database) as db:
            held = Reservation(life, "d", request, "m", 10, [meter], 100)
            (reading,) = await ledger.Spend(db).reserve(held)
    assert (reading.used, reading.in_flight) == (10, 0)


async def test_a_long_request_keeps_its_hold(office, lee, busy, monkeypatch):
    monkeypatch.setattr("grokdesk.budget.spend.RENEW_SECONDS", 0)
    query(office.database, f"update holds set renewed_at = {time.time() - 600}")
    await lee.says("@Grok hello", wait=False)
    await holding(office, sent=1, waiting=1)
    assert len(office.model.requests) == 1
    busy.release()
    await office.settled()


async def test_a_request_that_runs_up_fees_is_cancelled_and_its_findings_kept(office, model, dana):
    searches = [Search("news", tool="x_search") for _ in range(19)]
    model.will(Spend(0.09), Say("Found one. "), *searches, Gate(), Say("Never."), usd=5)
    thread = await dana.says("@Grok search X")
    assert "Found one." in thread.answers[0]
    assert "dana's limit for one question of $1.00: $1.04 is spent" in thread.last.text
    assert ASK in thread.last.buttons
    assert spent(office) == 1.04


@pytest.mark.parametrize("seed", range(5))
async def test_any_mix_of_requests_passes_no_limit_by_more_than_one(grokdesk_database, seed):
    chance, most = random.Random(seed), 100
    everyone = Meter("day", "d", "day", "", chance.randrange(50, 1500))
    own = [Meter(f"user:{n}", "d", "day", "", chance.randrange(50, 600)) for n in range(4)]
    costs = {meter: [] for meter in (everyone, *own)}

    async def ask(spend, number):
        mine, cost = chance.choice(own), chance.choice([1, most, chance.randrange(most)])
        request = Request(str(number), mine.scope, ThreadRef("C0"))
        held = Reservation(str(number), "d", request, "m", 10, [everyone, mine], most)
        with spend.line.leased(held.id):
            try:
                while await spend.reserve(held) is None:
                    await spend.line.wait(held.id)
            except OverLimit as over:
                assert over.reading.used + held.ticks > over.reading.allowed
                return
            await asyncio.sleep(chance.random() / 100)
            await spend.settle(held, Usage(ticks=cost), "reported")
        for meter in held.meters:
            costs[meter].append(cost)

    async with open_database(grokdesk_database) as db:
        spend = ledger.Spend(db)
        await asyncio.gather(*(ask(spend, number) for number in range(40)))
        for meter, paid in costs.items():
            assert (await spend.read(meter, "d")).used == sum(paid) < meter.limit + most
    assert costs[everyone]


async def test_a_huge_limit_for_one_question_does_not_make_questions_take_turns(office, dana):
    spans = ("turn", "user_day", "channel_day", "day", "month")
    office.configure(limits={f"usd_per_{span}": 1000 for span in spans})
    await flood(office, [dana] * 10, in_flight=10)
