"""Dollar limits: what is charged, what is refused, and the way to a raise."""

import asyncio
from datetime import date

import pytest
from grpc import StatusCode

from grokdesk import action, wiring
from grokdesk.agent.turn import Turns
from grokdesk.budget import meters as days
from grokdesk.budget.totals import warning
from grokdesk.db.location import open_database
from grokdesk.records import Meter, Reading, Request, ThreadRef, to_ticks
from grokdesk.runtime.queue import Journal
from grokdesk.testing.xai import Call, Fail, Gate, Say

ASK = "Ask an admin for more"


@action
async def ring_bell() -> str:
    """Ring the bell."""
    return "rung"


@pytest.fixture(autouse=True)
def calendar(monkeypatch):
    def turn_to(day):
        monkeypatch.setattr(days, "today", lambda: date.fromisoformat(day))

    turn_to("2030-12-14")
    return turn_to


async def ledger(office):
    db = office.bot.services.db
    sql = "select * from spend order by basis <> 'reported', ticks desc"
    return await db.run(lambda: db.rows(sql))


async def spends(model, person, usd, **where):
    model.will_say("Done.", usd=usd)
    thread = await person.says("@Grok hello", **where)
    assert thread.answers == ["Done."]


async def is_refused(model, person, **where):
    before = len(model.requests)
    thread = await person.says("@Grok hello", **where)
    assert len(model.requests) == before
    return thread.last


@pytest.mark.every_way
async def test_the_reported_cost_wins_and_without_one_reasoning_is_charged(office, model, dana):
    office.configure(model={"name": "grok-4.3", "prices": {"grok-4.3": {"input": 0, "output": 10}}})
    for usd in (0.25, 0, None):
        model.will(Say(list("0123456789")), usd=usd, reasoning_tokens=900)
        await dana.says("@Grok count")
    model.will_fail(StatusCode.UNAUTHENTICATED)
    await dana.says("@Grok count")
    assert [(row["basis"], row["ticks"]) for row in await ledger(office)] == [
        ("reported", to_ticks(0.25)),
        ("reported", 0),
        ("estimated", to_ticks(0.0091)),
        ("refused", 0),
    ]


@pytest.mark.parametrize("cut", ["failure", "stop", "shutdown"])
@pytest.mark.every_way
async def test_a_request_cut_short_keeps_its_reservation(office, slack, model, dana, cut):
    model.will(Say("Lens "), gate := Gate(), Fail(StatusCode.UNAVAILABLE))
    thread = await dana.says("@Grok who won?", wait=False)
    await slack.until(lambda: thread.answers)
    (held,) = await ledger(office)
    assert held["basis"] == "reserved"
    if cut == "failure":
        gate.release()
    elif cut == "stop":
        await dana.says("@Grok stop", thread)
    else:
        model.will_say("Lens won.")
        await office.restart()
    await office.settled()
    (settled,) = (row for row in await ledger(office) if row["id"] == held["id"])
    assert (settled["basis"], settled["ticks"]) == ("estimated", held["ticks"])


@pytest.mark.every_way
@pytest.mark.needs("kept_reasoning")
async def test_a_small_limit_admits_a_short_question_but_not_a_long_thread(office, model, dana):
    office.configure(limits={"usd_per_turn": 0.05})
    model.will(Say("Done."), reasoning_tokens=50_000)
    thread = await dana.says("@Grok hello")
    assert thread.answers == ["Done."]
    assert "limit for one question" in (await is_refused(model, dana, to=thread)).text
    assert "limit for one question" in (await dana.says("@Grok " + "語" * 30_000)).last.text


@pytest.mark.parametrize(
    ("limit", "name", "reset"),
    [
        ("usd_per_turn", "dana's limit for one question", "with each new question"),
        ("usd_per_user_day", "dana's daily limit", "|15 December 2030 at 00:00 UTC>"),
        ("usd_per_channel_day", "the daily limit for #general", "|15 December 2030 at 00:00 UTC>"),
        ("usd_per_day", "the workspace's daily limit", "|15 December 2030 at 00:00 UTC>"),
        ("usd_per_month", "the workspace's monthly limit", "|1 January 2031 at 00:00 UTC>"),
    ],
)
async def test_a_loop_stops_at_each_limit_until_an_admin_raises_it(
    office, model, dana, admin, limit, name, reset
):
    office.install(ring_bell, approval="none")
    office.configure(limits={limit: 0.5})
    for _ in range(2):
        model.will(Call("ring_bell"), usd=0.3)
    thread = await dana.says("@Grok keep ringing")
    assert len(model.requests) == 2
    assert f"{name} of $0.50" in thread.last.text
    assert reset in thread.last.text

    await dana.clicks(ASK, thread.last)
    await admin.clicks("Grant", admin.dm.messages[-1])
    for _ in range(2):
        model.will(Call("ring_bell"), usd=0.6)
    again = await dana.says("@Grok go on")
    assert len(model.requests) == (4 if limit == "usd_per_turn" else 3)
    assert "already decided" in again.last.text


async def test_own_limits_stand_outside_the_shared_ones(office, slack, model, dana, lee):
    incidents = slack.add_channel("incidents")
    incidents.members.add(dana.id)
    own = {"users": {"@lee": 2}, "channels": {"#incidents": 2}}
    office.configure(limits={"usd_per_day": 1, "usd_per_month": 1, "usd_per_user_day": 1, **own})
    await spends(model, lee, 1.5)
    await spends(model, dana, 1)
    await is_refused(model, dana)
    await spends(model, lee, 0.5)
    await spends(model, dana, 2, to=incidents)
    assert "lee's daily limit of $2.00" in (await is_refused(model, lee)).text
    assert "#incidents of $2.00" in (await is_refused(model, dana, to=incidents)).text


async def test_a_continuation_is_charged_to_the_requester_and_the_turn(office, model, dana, admin):
    office.install(ring_bell, approval="admin")
    model.will(Call("ring_bell"), usd=None)
    model.will_say("Rung.")
    thread = await dana.says("@Grok ring")
    await admin.clicks("Approve", thread.cards[0])
    first, second = sorted(await ledger(office), key=lambda row: row["input_tokens"])
    assert (first["user_id"], second["user_id"]) == (dana.id, dana.id)
    assert first["turn"] == second["turn"]
    db = office.bot.services.db
    (call,) = (await Turns(db).state(Request("", "", ThreadRef(""), turn=first["turn"]))).calls
    assert call.ticks == first["ticks"] > 0


async def test_a_raise_is_asked_once_granted_once_and_lapses(
    office, model, dana, lee, admin, calendar
):
    bob = office.user("bob", admin=True)
    office.configure(limits={"usd_per_month": 0.5})
    await spends(model, dana, 0.5)
    refusal = await is_refused(model, dana)
    await asyncio.gather(*(person.clicks(ASK, refusal) for person in (dana, dana, lee)))
    await office.settled()
    (_, to_ada), (_, to_bob) = admin.dm.messages, bob.dm.messages

    office.slack.users[bob.id].admin = False
    await bob.clicks("Grant", to_bob)
    assert "Only an admin" in bob.whispers[-1].text
    await is_refused(model, dana)

    await asyncio.gather(admin.clicks("Grant", to_ada), admin.clicks("Grant", to_ada))
    await office.settled()
    (to_dana,), (to_lee,) = dana.dm.messages, lee.dm.messages
    for message in (to_dana, to_lee, admin.dm.messages[-1], bob.dm.messages[-1]):
        assert "ada raised the workspace's monthly limit by $0.50" in message.text
        assert not message.buttons
    await spends(model, dana, 0.1)

    calendar("2030-12-15")
    assert "monthly limit of $0.50" in (await is_refused(model, dana)).text
    await dana.clicks(ASK, refusal)
    assert "day that has ended" in dana.whispers[-1].text
    calendar("2031-01-01")
    await spends(model, dana, 0.1)


async def test_a_declined_or_stale_raise_changes_nothing(office, model, dana, admin, calendar):
    office.configure(limits={"usd_per_user_day": 0})
    await dana.clicks(ASK, await is_refused(model, dana))
    await admin.clicks("Decline", admin.dm.messages[-1])
    assert "ada declined" in dana.dm.messages[-1].text
    assert not (await is_refused(model, dana)).buttons

    calendar("2030-12-15")
    await dana.clicks(ASK, await is_refused(model, dana))
    calendar("2030-12-16")
    await admin.clicks("Grant", admin.dm.messages[-1])
    assert "lapsed" in admin.dm.messages[-1].text
    await is_refused(model, dana)


async def test_admins_are_warned_once_for_each_limit_and_day(office, model, dana, admin, calendar):
    office.configure(limits={"usd_per_day": 1})
    await spends(model, dana, 0.79)
    assert not admin.dm.messages
    await spends(model, dana, 0.01)
    await office.restart()
    await spends(model, dana, 0.1)
    (warning,) = admin.dm.messages
    assert "80% of the workspace's daily limit: $0.80 of $1.00" in warning.text
    calendar("2030-12-15")
    await spends(model, dana, 0.9)
    assert len(admin.dm.messages) == 2


async def test_a_warning_that_a_command_journals_reaches_the_admins(
    office, slack, admin, monkeypatch
):
    monkeypatch.setattr(wiring, "CLI_POLL_SECONDS", 0.01)
    await office.restart()
    meter = Meter("month", "2040-01", "month", "the workspace's monthly limit", 10)
    async with open_database(office.database) as db:
        await Journal(db).add(warning(Reading(meter, 9, 10)))
    await slack.until(lambda: admin.dm.messages)
    await office.settled()
    assert ["reached 80%" in message.text for message in admin.dm.messages] == [True]
