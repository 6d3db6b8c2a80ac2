"""Schedules and cards while xAI is down, or the clock is wrong."""

import asyncio

import pytest
from grpc import StatusCode

from grokdesk.features.schedules import origin, runner
from grokdesk.records import ThreadRef
from grokdesk.runtime import queue
from grokdesk.testing.xai import Call, Fail, Say

REMINDER = {"channel": None, "cron": None, "at": "2040-01-02T09:00"}


def posts(channel):
    return [message.markdown for message in channel.messages]


class Outage:
    def __init__(self, code=StatusCode.UNAVAILABLE):
        self.code, self.refusals = code, asyncio.Queue()

    def __call__(self, seen):
        self.refusals.put_nowait(None)
        return [Fail(self.code)]

    async def refuses(self, count):
        async with asyncio.timeout(20):
            for _ in range(count):
                await self.refusals.get()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(queue, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(queue, "MAX_RETRY_SECONDS", 0.01)


def skip(office, hours):
    office.seconds_ahead += hours * 3600
    office.bot.queue.check_clock()


@pytest.mark.parametrize("code", [StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED])
async def test_a_reminder_outlasts_an_outage_and_a_restart(office, model, dana, schedule, code):
    await schedule(**REMINDER)
    model.responder = outage = Outage(code)
    skip(office, 2)
    await outage.refuses(20)
    await office.restart()
    await outage.refuses(10)
    model.responder = lambda _: [Say("Call Lee")]
    await office.settled()
    assert posts(dana.dm) == ["Call Lee"]


async def test_runs_do_not_pile_up_behind_a_late_one(office, model, dana, brand, schedule, at):
    await schedule(cron="0 * * * *")
    model.responder = outage = Outage()
    for hour in range(9, 14):
        skip(office, 1)
        async with asyncio.timeout(20):
            while f"{hour}:00" not in await listed(office, dana):
                pass
        await outage.refuses(10)
    model.responder = lambda _: [Say("News")]
    await office.settled()
    assert (posts(brand), dana.dm.messages) == (["News"], [])
    await at(13)
    assert posts(brand) == ["News", "News"]


async def listed(office, person):
    count = len(person.whispers)
    await office.slack.command(person.user, office.general, "schedules")
    await office.slack.until(lambda: len(person.whispers) > count)
    return person.whispers[-1].text


async def test_an_outage_that_never_ends_is_told(office, model, dana, schedule, at, monkeypatch):
    monkeypatch.setattr(origin, "MAX_LATE_SECONDS", 0.1)
    await office.restart()
    await schedule(**REMINDER)
    model.responder = Outage()
    await at(9)
    failed, paused = dana.dm.messages
    assert "xAI is down" in failed.text and "I paused" in paused.text


async def test_a_fault_as_a_run_begins_pauses_its_schedule(dana, schedule, at, monkeypatch):
    await schedule()
    monkeypatch.setattr(runner, "is_overtaken", lambda *_: 1 / 0)
    await at(9)
    (told,) = dana.dm.messages
    assert "I paused" in told.text
    assert "Resume" in (await dana.runs("schedules")).buttons


@pytest.mark.parametrize("while_down", [False, True])
async def test_a_clock_that_was_a_month_ahead_costs_no_run(
    office, model, brand, schedule, at, while_down
):
    await schedule(cron="0 * * * *")
    model.responder = lambda _: [Say("News")]
    await at(7.1, day=30)
    await at(8, day=30)
    assert len(brand.messages) == 2
    if while_down:
        await office.stop()
        office.seconds_ahead -= (30 * 24 + 0.5) * 3600
        await office.start()
    await at(7.5)
    assert len(brand.messages) == 2
    await at(8)
    assert "Feb" not in model.requests[-1].text
    await at(9)
    await at(7.1, day=30)
    await at(8, day=30)  # this time for real
    assert len(brand.messages) == 6


async def test_a_small_correction_repeats_no_run(office, model, brand, schedule, at):
    await schedule()
    model.responder = lambda _: [Say("News")]
    await at(9)
    await at(8.95)
    await office.restart()
    await at(9.1)
    assert posts(brand) == ["News"]


async def test_a_card_made_under_a_fast_clock_still_expires_in_a_day(propose, at):
    await at(7, day=30)
    thread = await propose()
    await at(7)
    await at(6, day=1)
    assert thread.cards
    await at(7.1, day=1)
    assert thread.cards == []


async def test_delete_asks_first_and_names_the_schedule(dana, schedule):
    for task in ("Tell the news", "Count <!here> *sheep*"):
        await schedule(task=task)
    listing = await dana.runs("schedules")
    first, second = (each for each in listing.controls if each["text"]["text"] == "Delete")
    assert "“Tell the news”" in first["confirm"]["text"]["text"]
    assert second["confirm"]["text"]["type"] == "plain_text"
    assert "“Count <!here> *sheep*”" in second["confirm"]["text"]["text"]

    await dana.clicks(first, on=listing)
    await dana.clicks("Delete", on=dana.whispers[-1], confirm=False)  # the second of a double click
    left = (await dana.runs("schedules")).text
    assert "sheep" in left and "Tell the news" not in left


async def test_the_model_may_give_a_time_with_no_offset(office, model, propose):
    mia = office.user("mia", tz="Asia/Tokyo")
    (card,) = (await propose(mia, cron=None, at="2040-01-03T09:00")).cards
    assert "03 Jan 2040, 09:00 JST" in card.text
    assert "date-time" not in str(model.requests[-1].proto.tools)


async def test_a_thread_is_refused_as_a_destination(office, slack, model, dana, brand, at):
    root = await slack.say(dana.user, brand, "News")
    link = office.bot.services.chat.link(ThreadRef(brand.id, root.ts))
    model.will_call("create_schedule", task="Tell the news", channel=link, cron="0 9 * * *")
    model.will_say("I cannot.")
    assert (await dana.says("@Grok post there daily")).cards == []
    assert "not in a thread" in model.requests[-1].results[0]


async def test_a_reminder_with_one_card_approved_and_one_expired_is_no_failure(
    model, dana, schedule, at
):
    await schedule(**REMINDER)
    model.will(*(Call("send_team_message", {"channel": "#general", "message": m}) for m in "AB"))
    await at(9)
    await dana.clicks("Approve", on=dana.dm.messages[-1])
    model.will_say("One of them was posted.")
    await at(10, day=1)
    assert posts(dana.dm)[-1] == "One of them was posted."
    assert not any("did not finish" in message.text for message in dana.dm.messages)
