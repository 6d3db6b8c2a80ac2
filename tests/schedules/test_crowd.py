"""Many schedules at once."""

import re

import pytest

from grokdesk.features.schedules.store import Schedule, Schedules
from grokdesk.records import ThreadRef
from grokdesk.testing.xai import Gate, Say
from grokdesk.unattended import slots
from tests.schedules.conftest import MONDAY

NINE = MONDAY + 2 * 3600


@pytest.fixture
def add(office, brand, at, monkeypatch):
    monkeypatch.setattr(slots, "START_GAP_SECONDS", 0.001)

    async def add(owner, count):
        for n in range(count):
            name = f"{owner.user.name}-{n:02}"
            schedule = Schedule(
                id=name, owner=owner.id, origin=ThreadRef(brand.id), task=f"Task {name}",
                channel=brand.id, cron="0 * * * *", at=0, zone="UTC", watch=False, private=False,
                next_at=NINE,
            )  # fmt: skip
            await Schedules(office.bot.services.db).add(schedule, count)
            office.bot.queue.wake(schedule.timer)

    return add


async def test_a_question_passes_a_crowd_and_no_run_is_lost_by_waiting(
    office, slack, model, dana, lee, brand, add, at
):
    office.configure(limits={"max_concurrent_turns": 4, "max_backlog": 6})
    gates = [Gate(), Gate()]
    for gate in gates:
        model.will(gate, Say(["News"]))
    model.responder = lambda seen: [Say(["Hi"])]
    await add(dana, 10)
    office.seconds_ahead += NINE - office.now()
    office.bot.queue.check_clock()
    for gate in gates:
        await gate.reached()

    thread = await lee.says("@Grok hello", wait=False)
    await slack.until(lambda: thread.answers == ["Hi"])
    assert len(model.requests) == 3

    for gate in gates:
        gate.release()
    await at(9.9)  # by now their next runs are nearer than those that they wait for
    assert len(brand.messages) == 10
    assert dana.dm.messages == []


async def test_a_crowd_leaves_half_of_slacks_look_ups(office, slack, model, dana, brand, add, at):
    model.responder = lambda seen: [Say(["News"])]
    await add(dana, 4)
    office.configure(limits={"slack_quota_factor": 1})
    pacer = office.bot.services.chat.api.pacer
    await office.bot.services.directory.channel(brand.id)
    await office.bot.services.directory.person(dana.id)
    while await pacer.has_spare_quota("conversations.info"):
        await pacer.take("conversations.info")
    before = await pacer.left("conversations.info", "users.info")
    await at(9)
    assert len(brand.messages) == 4
    assert await pacer.left("conversations.info", "users.info") == before


async def test_pages_show_each_schedule_once_and_ones_own_first(office, dana, add):
    admin = office.user("ada", admin=True)
    await add(dana, 12)
    await add(admin, 13)

    async def page(person, number):
        text = (await person.runs(f"schedules {number}")).text
        return re.findall(r"Task (\S+)", text), re.findall(r"and (\d+) more", text)

    names = [f"ada-{n:02}" for n in range(13)] + [f"dana-{n:02}" for n in range(12)]
    assert await page(admin, 1) == (names[:10], ["15"])
    assert await page(admin, 2) == (names[10:20], ["5"])
    assert await page(admin, 3) == await page(admin, 99) == (names[20:], [])
    assert await page(dana, 2) == (names[23:], [])
