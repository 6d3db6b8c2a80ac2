"""A job's rows keep to the limits as questions do."""

import asyncio

import pytest

from grokdesk.budget import meters as days
from grokdesk.budget.spend import Spend as Ledger
from grokdesk.features.table_jobs.spec import OPERATOR, JobError, Owner
from grokdesk.records import (
    Channel,
    Meter,
    Person,
    Request,
    Reservation,
    ThreadRef,
    Usage,
    to_ticks,
)
from grokdesk.testing.xai import Call, Gate, Say, Spend
from tests.table_jobs.test_engine import SPEC, shop  # noqa: F401

# ruff: noqa: F811


def script(shop, *dollars):
    for usd in dollars:
        shop.xai.will(Call("record_row", {"double": 0}), usd=usd)


async def test_live_rows_that_turn_dear_pass_the_limit_by_at_most_one(shop):
    shop.configure({"live_rows": 50}, limits={"usd_per_job": 2.5})
    script(shop, *[0.001] * 3, *[1] * 20)
    job = await shop.finish(23)
    assert (job.state, job.ticks) == ("stopped", to_ticks(3.003))


async def test_a_live_row_is_cancelled_at_the_limit_for_one_question(shop):
    shop.xai.will(Spend(1.01), Say("Searching."), Gate())
    job = await shop.finish(1)
    assert (job.failed, job.ticks) == (1, to_ticks(1.01))
    assert "limit for one question" in job.reason


async def test_a_batch_that_runs_away_is_cancelled(shop):
    shop.configure(limits={"usd_per_job": 5})
    script(shop, *[0.001] * 3, *[0.25] * 100)
    running = await shop.hold_from(7, 103)
    job = await running
    assert (job.state, job.done, job.ticks) == ("stopped", 7, to_ticks(1.003))
    assert "limit for one job" in job.reason


async def test_a_job_waits_for_a_question_that_is_in_its_way(shop):
    shop.configure(limits={"usd_per_month": 1})
    spend, day = Ledger(shop.db), days.today()
    month = Meter("month", f"{day:%Y-%m}", "month", "", to_ticks(1))
    request = Request("q", "U0", ThreadRef("C0"))
    held = Reservation("q", str(day), request, "grok-4.3", 1, [month], to_ticks(1))
    await spend.reserve(held)
    await shop.start(2)
    running = asyncio.create_task(shop.jobs.run("j"))
    await asyncio.wait([running], timeout=0.3)
    assert not (running.done() or shop.xai.requests)
    await spend.settle(held, Usage(ticks=1), "reported")
    assert (await running).state == "done"


async def test_samples_count_against_the_askers_day(shop):
    shop.configure(limits={"usd_per_user_day": 0.5})
    owner = Owner(Person("U1", "dana"), Channel("C1"))
    script(shop, *[0.25] * 3)
    await shop.jobs.draft("j", owner, shop.table(9), SPEC)
    with pytest.raises(JobError, match="dana's daily limit"):
        await shop.jobs.sample("j")
    assert len(shop.xai.requests) == 1


async def test_every_row_names_its_asker_by_a_hash(shop):
    await shop.jobs.draft("j", OPERATOR, shop.table(9), SPEC)
    await shop.jobs.sample("j")
    await shop.finish(9)
    live, batched = shop.xai.requests, shop.xai.batches.requests
    (name,) = {seen.proto.safety_identifier for seen in [*live, *batched]}
    assert (len(live), len(batched), len(name)) == (3, 6, 32)
