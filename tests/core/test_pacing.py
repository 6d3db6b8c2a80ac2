"""The pacer on an injected clock, judged by the stand-in's own count of Slack's quotas."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.db.database import Fenced
from grokdesk.db.location import open_database
from grokdesk.runtime.tasks import FairSlots, TimeLimit, current_user, time_limit_paused
from grokdesk.slack.pacing import (
    APPEND,
    POST,
    START,
    STATUS,
    STOP,
    LocalWindows,
    Pacer,
    SharedWindows,
    low_priority,
)
from grokdesk.testing.slack.quotas import Quotas


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    async def sleep(self, seconds):
        self.now += seconds
        await asyncio.sleep(0)


STEPS = st.tuples(
    st.sampled_from([START, STOP, POST, "begin", "finish"]),
    st.integers(1, 25),
    st.sampled_from([0, 0.3, 1, 4, 30, 59.9, 60.1]) | st.floats(0, 63),
    st.floats(0, 0.9),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=14))
def test_slack_refuses_nothing_and_what_was_started_can_be_finished(steps):
    clock, sent, streams = Clock(), [], []
    pacer = Pacer(LocalWindows(clock))

    async def send(method, delay, holder=""):
        if is_taken := await pacer.take(method, "C1", holder):
            sent.append((clock.now + delay, method))
        return is_taken

    async def play():
        for step, times, pause, delay in steps:
            clock.now += pause
            for _ in range(times):
                if step == "begin" and await pacer.reserve(holder := str(len(sent)), START, STOP):
                    assert await send(START, delay, holder)
                    streams.append(holder)
                elif step == "finish" and streams:
                    assert await send(STOP, delay, streams.pop())
                elif step in (START, STOP, POST):
                    await send(step, delay)

    asyncio.run(play())
    slack = Quotas()
    slack.enforce_quotas, slack.quota_clock = True, clock
    for clock.now, method in sorted(sent):
        assert slack._over_quota(method, {"channel": "C1"}) is None


async def test_replicas_share_counts_reservations_and_retry_after(grokdesk_database):
    clock = Clock()
    async with open_database(grokdesk_database) as db:
        one, other = (Pacer(SharedWindows(db, clock)) for _ in range(2))
        assert await one.reserve("answer", STOP, STOP)
        assert sum([await each.take(STOP) for each in (one, other) * 12]) == 18
        assert await other.interval(APPEND, shared_by=STOP) == pytest.approx(15 * 2 / 90)
        assert await other.take(STOP, holder="answer")
        await other.release("answer")
        await one.back_off(STATUS, "", 70)
        assert await other.left(STOP, STATUS) == {STOP: 1, STATUS: 0}
        clock.now = 69
        assert await other.left(STOP, STATUS) == {STOP: 20, STATUS: 0}
        clock.now = 70
        assert await other.take(STATUS)


async def test_calls_at_once_share_a_transaction_and_are_each_counted(grokdesk_database):
    async with open_database(grokdesk_database) as db:
        one, other = (Pacer(SharedWindows(db)) for _ in range(2))
        db.counts.clear()
        gone, *takes = (asyncio.create_task(each.take(STOP)) for each in (one, other) * 50)
        gone.cancel()
        assert sum(await asyncio.gather(*takes)) == 20
        assert (db.counts["transactions"], db.counts["exclusive"]) == (2, 0)


async def test_a_window_that_an_earlier_version_stored_still_counts(grokdesk_database):
    body = '{"uses": [61.5, 61.5, 62.25], "holds": [["tag", 900]], "not_before": 0}'
    async with open_database(grokdesk_database) as db:
        await db.run(lambda: db.insert("quotas", key=STOP, body=body))
        assert await Pacer(SharedWindows(db, Clock())).left(STOP) == {STOP: 16}


async def test_work_that_was_taken_over_gets_no_call_and_fails_alone(grokdesk_database):
    async def take(person):
        current_user.set(person)
        try:
            return await pacer.take(STOP)
        except Fenced:
            return "fenced"

    async with open_database(grokdesk_database) as db:
        db.still_held = lambda: db.defer("select ? <> 'stale'", current_user.get())
        pacer = Pacer(SharedWindows(db))
        assert await asyncio.gather(take("stale"), take("current")) == ["fenced", True]
        assert await pacer.left(STOP) == {STOP: 19}


async def test_a_flood_of_posts_lets_a_colleague_in():
    clock, order = Clock(), []
    pacer = Pacer(LocalWindows(clock), sleep=clock.sleep)

    async def post(person):
        current_user.set(person)
        await pacer.wait(POST, "C1")
        order.append(person)

    await asyncio.gather(*map(post, ["dana"] * 30 + ["lee"]))
    assert (order.index("lee"), clock.now) == (6, 27)


async def test_a_slot_goes_to_whoever_holds_fewest():
    slots = FairSlots(lambda: 2)
    assert [slots.try_acquire("dana") for _ in range(3)] == [True, True, False]
    dana, gone, lee = (asyncio.create_task(slots.acquire(who)) for who in ("dana", "ada", "lee"))
    await asyncio.sleep(0)
    gone.cancel()
    slots.release("dana")
    await lee
    assert not dana.done()
    slots.release("lee")
    await dana


async def test_a_time_limit_runs_on_after_a_wait_for_quota():
    async def work():
        async with TimeLimit(0.001).applied():
            with time_limit_paused():
                await asyncio.sleep(0)
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        await work()


async def test_an_answer_that_starts_again_reserves_no_more():
    pacer = Pacer(LocalWindows())
    for _ in range(3):
        assert await pacer.reserve("answer", START, STOP)
        assert await pacer.take(START, holder="answer")
    assert await pacer.left(START, STOP) == {START: 17, STOP: 19}


async def test_background_calls_leave_people_over_half_of_a_quota():
    clock, sent = Clock(), []
    pacer = Pacer(LocalWindows(clock), sleep=clock.sleep)
    for _ in range(45):
        with low_priority():
            await pacer.wait("conversations.replies")
        sent.append(clock.now)
        assert await pacer.has_spare_quota("conversations.replies")
    assert sent.count(0) == 20
    for _ in range(45):
        await pacer.wait("conversations.replies")
    assert clock.now == sent[-1]
