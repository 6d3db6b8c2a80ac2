"""Stopping a turn, and deleting its question."""

import asyncio

import pytest

from grokdesk import action
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.cards import Cards
from grokdesk.testing.xai import Call, Gate, Say
from tests.stored import query

POST = Call("send_team_message", {"channel": "#team", "message": "hello"})


@pytest.fixture(autouse=True)
def noted(model):
    model.responder = lambda _: [Say("Noted.")]


@pytest.fixture
def stop(slack):
    async def stop(how, person, thread):
        if how == "button":
            await slack.press_stop(person.user, thread.conversation, thread.ts)
        elif how == "command":
            await slack.command(person.user, thread.conversation, "stop")
        else:
            await person.says(how, to=thread, wait=False)

    return stop


def told(model):
    return "\n".join(message.text for message in model.requests[-1].history)


def journaled(office):
    return query(office.database, "select count(*) from requests")[0]


async def test_each_stop_cancels_the_rpc_and_spares_a_colleagues_turn(
    office, slack, model, stop, dana, lee, team
):
    office.configure(actions={"send_team_message": {"approval": "none"}})
    for how in ["button", "command", "stop", "@Grok Stop!"]:
        model.will(Say("Lens "), gate := Gate(), POST)
        thread = await dana.says("@Grok who won?", wait=False)
        await gate.reached()
        await dana.says("@Grok and the scorers?", to=thread, wait=False)
        await lee.says("@Grok where was it?", to=thread, wait=False)
        await stop(how, dana, thread)
        await gate.cancelled()
        await office.settled()
        assert sum("Stopped." in reply.text for reply in thread.replies) == 2, how
        assert thread.answers.count("Noted.") == 1
        assert "where was it?" in told(model)
        assert "scorers" not in told(model)
        assert (team.messages, slack.open_streams) == ([], {})
        assert slack.status(office.general, thread.ts) == "active"
        await dana.says("@Grok go on", to=thread)
        assert thread.answers.count("Noted.") == 2
    assert [word.text for word in dana.whispers] == ["Stopped 2 requests."]


@pytest.mark.every_way
async def test_a_stop_withdraws_cards_for_good(office, model, stop, dana, team):
    for how in ["button", "command", "stop"]:
        model.will(POST)
        thread = await dana.says("@Grok tell the team")
        (card,) = thread.cards
        approve = card.button("Approve")
        await stop(how, dana, thread)
        await office.settled()
        assert "Withdrawn" in card.text, how
        await dana.clicks(approve, on=card)
        assert (team.messages, thread.answers) == ([], [])


@pytest.mark.parametrize(("store", "step"), [(Calls, "get"), (Cards, "approve")])
async def test_a_stop_that_lands_in_the_middle_of_an_approval_wins(
    office, model, dana, team, monkeypatch, store, step
):
    model.will(POST)
    thread = await dana.says("@Grok tell the team")
    (card,) = thread.cards
    gate = Gate()
    take = getattr(store, step)

    async def take_then_wait(*arguments, **changes):
        result = await take(*arguments, **changes)
        monkeypatch.setattr(store, step, take)
        await gate.hold()
        return result

    monkeypatch.setattr(store, step, take_then_wait)
    await dana.clicks("Approve", on=card, wait=False)
    await gate.reached()
    await dana.says("stop", to=thread, wait=False)
    gate.release()
    await office.settled()
    assert (team.messages, len(model.requests)) == ([], 1)
    assert "Nothing was done" in card.text
    assert not card.buttons


async def test_an_effect_under_way_finishes_and_the_next_never_starts(office, model, dana):
    gate, paid = Gate(), []

    @action
    async def pay(bill: int) -> str:
        """Pay a bill."""
        await gate.hold()
        paid.append(bill)
        return "Paid."

    office.install(pay, approval="none")
    model.will(Call("pay", {"bill": 1}), Call("pay", {"bill": 2}))
    thread = await dana.says("@Grok pay both", wait=False)
    await gate.reached()
    await dana.says("stop", to=thread, wait=False)
    gate.release()
    await office.settled()
    assert (paid, len(model.requests)) == ([1], 1)
    assert "Stopped." in thread.last.text


async def test_a_stop_outlives_a_restart(office, slack, model, dana):
    @action(idempotent=True)
    async def hang() -> str:
        """Never finish."""
        started.release()
        return await asyncio.Future()

    started = asyncio.Semaphore(0)
    office.install(hang, approval="none")
    model.will(Call("hang"))
    thread = await dana.says("@Grok go", wait=False)
    await started.acquire()
    await dana.says("stop", to=thread, wait=False)
    await office.restart()
    await office.settled()
    assert started.locked()
    assert len(model.requests) == 1
    assert "Stopped." in thread.last.text
    assert slack.status(office.general, thread.ts) == "active"


async def test_stop_between_people_is_only_talk(office, slack, model, dana, lee):
    model.will(gate := Gate(), Say("Lens."))
    thread = await dana.says("@Grok who won?", wait=False)
    await gate.reached()
    await lee.says("stop", to=thread, wait=False)
    await slack.delete((await lee.says("lunch?", wait=False)).last)
    gate.release()
    await office.settled()
    await dana.says("stop", to=thread)
    assert (thread.answers, journaled(office)) == (["Lens."], 1)
    assert dana.whispers == lee.whispers == []


async def test_a_stop_with_nothing_to_stop_gets_one_private_word(model, dana):
    thread = await dana.says("@Grok stop")
    (word,) = dana.whispers
    assert "nothing for me to stop" in word.text
    assert "Nothing of yours" in (await dana.runs("/grok stop")).text
    assert (thread.replies, model.requests) == ([], [])


@pytest.mark.parametrize("has_replies", [False, True])
async def test_a_deleted_question_cancels_the_rpc_and_leaves_no_reply(
    office, slack, model, dana, has_replies
):
    model.will(*[Say("Lens ")] * has_replies, gate := Gate())
    thread = await dana.says("@Grok who won?", wait=False)
    await gate.reached()
    await slack.until(lambda: bool(thread.answers) == has_replies)
    await slack.delete(thread.messages[0])
    await gate.cancelled()
    await office.settled()
    assert (office.general.messages, dana.dm.messages, len(model.requests)) == ([], [], 1)


async def test_a_deleted_question_is_not_sent_again(office, slack, model, dana, team):
    thread = await dana.says("@Grok hello")
    await dana.says("@Grok oops, answered", to=thread)
    model.will(POST)
    await dana.says("@Grok oops, with a card", to=thread)
    (card,) = thread.cards
    model.will(gate := Gate(), Say("Lens."))
    await dana.says("@Grok who won?", to=thread, wait=False)
    await gate.reached()
    await dana.says("@Grok oops, queued", to=thread, wait=False)
    for message in thread.messages:
        if "oops" in message.raw_text:
            await slack.delete(message)
    gate.release()
    await office.settled()
    await dana.says("@Grok thanks", to=thread)
    assert thread.answers == ["Noted.", "Noted.", "Lens.", "Noted."]
    assert "Withdrawn" in card.text
    assert "who won?" in told(model)
    assert "oops" not in told(model)


async def test_a_command_that_breaks_says_so(office, model, dana):
    model.will(Call("create_report", {"title": "Damaged", "content": "Text"}))
    await dana.says("@Grok write it up")
    query(office.database, "update reports set body = '{}'")
    assert "Something went wrong" in (await dana.runs("/grok reports damaged")).text


async def test_a_second_stop_lets_an_action_finish_cleaning_up(office, model, dana, stop):
    began, cleaning, may_end, cleaned = (asyncio.Event() for _ in range(4))

    @action(read_only=True)
    async def look() -> str:
        """Look something up."""
        began.set()
        try:
            return await asyncio.Future()
        finally:
            cleaning.set()
            await may_end.wait()
            cleaned.set()

    office.install(look)
    model.will_call("look")
    thread = await dana.says("@Grok look", wait=False)
    await began.wait()
    await stop("button", dana, thread)
    await cleaning.wait()
    await stop("button", dana, thread)
    may_end.set()
    await office.settled()
    assert cleaned.is_set()
