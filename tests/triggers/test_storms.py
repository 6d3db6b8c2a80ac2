"""A storm costs a few runs, what was skipped is said once, and people go first."""

import asyncio
import itertools

import pytest

from grokdesk.features.triggers.records import Trigger
from grokdesk.features.triggers.run_log import RunLog
from grokdesk.features.triggers.store import Triggers
from grokdesk.records import ThreadRef, to_ticks
from grokdesk.testing.xai import Call, Gate, Say
from tests.triggers.hooks import BEARER, add_webhook, post

WORDS = ["".join(each) for each in itertools.product("ghijklno", repeat=3)]


@pytest.fixture(autouse=True)
def answers(model):
    model.responder = lambda seen: [Say("Looked.")]


async def notices(office, seconds=30):
    await office.settled()
    await office.travel_to(office.now() + seconds)
    return [each.text for each in office.general.messages if each.text.startswith("I skipped")]


async def outcomes(office):
    runs = await RunLog(office.bot.services.db).last("builds", 10)
    return [(run.outcome, run.ticks) for run in reversed(runs)]


def watch(office, owner, **settings):
    on = {"message": {"channel": "#general"}}
    entry = {"enabled": True, "owner": owner.id, "task": "Help.", "on": on}
    office.configure(triggers={"builds": entry | settings})


@pytest.mark.parametrize("size", [20, pytest.param(500, marks=pytest.mark.slow)])
async def test_repeats_are_grouped_and_a_different_alert_is_not(office, slack, model, dana, size):
    watch(office, dana)
    for number in range(size):
        text = "FIRING: CPU 9% on web2" if number == size // 2 else f"FIRING: CPU {number}% on web1"
        await slack.app_says("Alertmanager", office.general, text)
    (notice,) = await notices(office)
    assert f"I skipped {size - 2} messages because I was already looking" in notice
    assert len(model.requests) == 2
    assert "on web2" in model.requests[1].text

    await office.restart()
    await slack.app_says("Alertmanager", office.general, "FIRING: CPU 7% on web1")
    (notice,) = await notices(office, 15 * 60)
    assert f"I skipped {size - 1} messages" in notice
    await slack.app_says("Alertmanager", office.general, "FIRING: CPU 8% on web1")
    await office.settled()
    assert len(model.requests) == 3


async def test_different_alerts_are_held_to_the_rate(office, model, dana):
    await add_webhook(office, dana, runs_per_hour=6)
    for _ in range(2):  # a copy is neither run nor counted
        keyed = (post(office.bot, word, BEARER | {"Idempotency-Key": word}) for word in WORDS[:8])
        await asyncio.gather(*keyed)
    (notice,) = await notices(office, 61)
    assert ("I skipped 3 alerts because more came" in notice, len(model.requests)) == (True, 5)
    for word in WORDS[8:11]:
        await post(office.bot, word)
    (notice,) = await notices(office)
    assert ("I skipped 5 alerts" in notice, len(model.requests)) == (True, 6)


async def test_peoples_questions_are_not_repeats_or_a_burst(office, model, dana):
    watch(office, dana)
    for number in range(6):
        await office.user(f"user{number}").says(f"Where is order {number % 3}?", wait=False)
    assert await notices(office) == []
    assert len(model.requests) == 6


async def test_the_daily_limit_is_passed_by_one_request_and_said_once(office, model, dana):
    await add_webhook(office, dana, usd_per_day=0.5, runs_per_hour=100)
    office.configure(limits={"usd_per_user_day": 0.5})
    for _ in range(2):
        model.will_say("Looked.", usd=0.3)
    await asyncio.gather(*(post(office.bot, word) for word in WORDS[:6]))
    await office.settled()
    await post(office.bot, "One more")
    (notice,) = await notices(office)
    assert "I skipped 5 alerts because the spending limit" in notice
    assert sorted(await outcomes(office)) == [
        *[("answered", to_ticks(0.3))] * 2,
        *[("over_limit", 0)] * 4,
    ]
    trigger = await Triggers(office.bot.services.db, office.manifest_file).get("builds")
    assert (trigger.paused, trigger.failures, dana.dm.messages) == ("", 0, [])

    assert (await dana.says("@Grok is my own allowance left?")).answers == ["Looked."]
    office.configure(triggers={"builds": {"usd_per_day": 2}})
    await post(office.bot, "After the raise")
    await office.settled()
    assert (await outcomes(office))[-1][0] == "answered"


@pytest.mark.needs("server_tools")
async def test_a_runs_approved_search_is_charged_to_its_trigger(office, model, dana):
    await add_webhook(office, dana, actions=["web_search"], usd_per_day=0.5)
    office.configure(tools={"web_search": {"approval": "requester"}})
    model.will(Call("propose_web_search", {"query": "error 809"}))
    await post(office.bot)
    await office.settled()
    model.will_say("It is a firewall.", usd=0.6)
    (card,) = [each for each in office.general.messages if "Approve" in each.buttons]
    await dana.clicks("Approve", on=card)
    assert model.requests[-1].history[0].text == "error 809"
    assert await outcomes(office) == [("over_limit", to_ticks(0.601))]


@pytest.mark.parametrize("limit", ["usd_per_day", "usd_per_channel_day", "usd_per_month"])
async def test_triggers_leave_people_half_of_a_shared_limit(office, model, dana, lee, limit):
    await add_webhook(office, dana)
    office.configure(limits={limit: 1, "users": {dana.id: 100}})
    model.will_say("Looked.", usd=0.5)
    for word in WORDS[:2]:
        await post(office.bot, word)
        await office.settled()
    assert [outcome for outcome, _ in await outcomes(office)] == ["answered", "over_limit"]
    assert (await lee.says("@Grok hello")).answers == ["Looked."]


async def test_a_run_waits_behind_questions_and_survives_a_restart(office, model, dana, lee):
    await add_webhook(office, dana)
    office.configure(limits={"max_concurrent_turns": 1})
    model.will(gate := Gate())
    await lee.says("@Grok first", wait=False)
    await gate.reached()
    await post(office.bot)
    await lee.says("@Grok second", wait=False)
    assert await outcomes(office) == [("running", 0)]
    await office.restart()
    await office.settled()
    assert ["Build failed" in seen.text for seen in model.requests] == [False] * 3 + [True]


@pytest.mark.slow
async def test_a_storm_during_the_first_run_starts_no_other(office, model, dana):
    await add_webhook(office, dana)
    model.will(gate := Gate(), Say("Looked."))
    await post(office.bot, "CPU at 0%")

    async def storm():
        for number in range(499):
            await post(office.bot, f"CPU at {number}%")

    storming = asyncio.create_task(storm())
    await gate.reached()
    gate.release()
    await storming
    assert (len(await notices(office)), len(model.requests)) == (1, 1)


async def test_a_silent_run_still_groups_its_repeats(office, slack, model, dana):
    watch(office, dana)
    model.will_call("nothing_to_report")
    for number in range(2):
        await slack.app_says("Alertmanager", office.general, f"CPU at {number}%")
        await office.settled()
    assert [outcome for outcome, _ in await outcomes(office)] == ["silent"]


async def test_more_triggers_give_their_owner_no_more_money(office, slack, model, dana):
    office.enable("create_trigger")
    office.configure(limits={"usd_per_user_day": 0.5})
    triggers, channel = Triggers(office.bot.services.db, office.manifest_file), office.general.id
    made = {"owner": dana.id, "task": "Look.", "channel": channel, "made_in": ThreadRef(channel)}
    for name in ".one", ".two":
        await triggers.add(Trigger(id=name, source="message", **made), 10)
    model.will_say("Looked.", usd=0.5)
    await slack.app_says("Alertmanager", office.general, "Disk is full")
    (notice,) = await notices(office)
    assert ("spending limit" in notice, len(model.requests)) == (True, 1)
    assert (await dana.says("@Grok hello")).answers == ["Looked."]
