"""What can happen to a card between its posting and its call: edits, revisions and the rest."""

import asyncio
import json
import random

import pytest

from grokdesk import ActionError, action
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import REPLACES
from grokdesk.privacy.audit import Audit
from grokdesk.records import EditCard, ThreadRef
from grokdesk.testing.xai import Call, Say
from tests.stored import everything_in, query

HOUR = 3600


@pytest.fixture
def fay(office):
    return office.user("fay")


@pytest.fixture
def gus(office):
    return office.user("gus")


@pytest.fixture(autouse=True)
def paid(office, model, fay, gus):
    """The refunds made. Up to 10 needs nobody, and from 1,000 it needs Fay or Gus."""
    made = []

    def check(ctx, call):
        if call["cents"] > 90_000:
            raise ActionError("That is more than was paid.")

    @action(check=check)
    async def refund(cents: int, note: str = "") -> str:
        """Refund an order."""
        if cents == 13:
            raise ActionError("The bank said no. Do not try it again.")
        if cents == 14:
            raise RuntimeError("the line dropped")
        made.append(cents)
        return "Refunded."

    rules = [
        {"when": {"cents": {"maximum": 10}}, "approval": "none"},
        {"when": {"cents": {"minimum": 1000}}, "approval": {"by": [fay.id, gus.id]}},
    ]
    office.install(refund, approval_rules=rules)
    model.responder = lambda _: [Say("Noted.")]
    return made


@pytest.fixture
def ask(model, dana):
    def ask(*amounts, by=dana, to=None, **more):
        model.will(*(Call("refund", {"cents": cents, **more}) for cents in amounts))
        return by.says("@Grok refund it", to)

    return ask


@pytest.fixture
def post(model, dana, team):
    def post(*messages, by=dana, to=None, channel="#team"):
        model.will(
            *(Call("send_team_message", {"channel": channel, "message": m}) for m in messages)
        )
        return by.says("@Grok post it", to)

    return post


def heard(model):
    return "\n".join(message.text for message in model.requests[-1].history)


async def audited(office):
    entries = Audit(office.bot.services.db).entries({"kind": "action"})
    return [(e.outcome, e.approver, e.arguments and json.loads(e.arguments)) async for e in entries]


@pytest.mark.every_way
async def test_an_edit_is_what_runs_and_the_model_and_the_log_know(office, model, ask, paid, dana):
    thread = await ask(100)
    (card,) = thread.cards
    await dana.edits(card, cents=250)
    await office.restart()
    assert (paid, thread.cards, "250" in card.text) == ([], [card], True)
    await dana.clicks("Approve", on=card)
    assert (paid, thread.answers, len(thread.replies)) == ([250], ["Noted."], 2)
    assert 'edited this call on its card. Its arguments became: {"cents": 250' in heard(model)
    assert await audited(office) == [
        ("edited", dana.id, {"cents": 100, "note": ""}),
        ("done", dana.id, {"cents": 250, "note": ""}),
    ]


async def test_a_larger_amount_needs_another_approver(ask, paid, dana, fay):
    (card,) = (await ask(100)).cards
    await dana.edits(card, cents=5000)
    await dana.clicks("Approve", on=card)
    assert paid == []
    await fay.clicks("Approve", on=fay.dm.messages[-1])
    assert paid == [5000]


async def test_an_edit_never_runs_a_call_without_a_click(ask, paid, dana, fay):
    (card,) = (await ask(5000)).cards
    await fay.edits(card, cents=5)
    await fay.clicks("Approve", on=card)
    assert paid == []
    await dana.clicks("Approve", on=card)
    assert paid == [5]


@pytest.mark.parametrize("requester_first", [True, False])
async def test_an_approvers_edit_needs_both_clicks(office, ask, paid, dana, fay, requester_first):
    (card,) = (await ask(5000)).cards
    await fay.edits(card, cents=4000)
    first, second = (dana, fay) if requester_first else (fay, dana)
    for _ in range(2):
        await first.clicks("Approve", on=card)
    assert paid == []
    await second.clicks("Approve", on=card)
    assert paid == [4000]
    assert (await audited(office))[-1][:2] == ("done", fay.id)


async def test_another_edit_takes_back_an_approval(ask, paid, dana, fay):
    (card,) = (await ask(5000)).cards
    await fay.edits(card, cents=4000)
    await fay.clicks("Approve", on=card)
    await dana.edits(card, cents=9000)
    await dana.clicks("Approve", on=card)
    assert paid == []


@pytest.mark.parametrize("label", ["Approve", "Deny"])
async def test_a_click_on_an_outdated_card_decides_nothing(ask, paid, dana, fay, label):
    thread = await ask(5000)
    (card,) = thread.cards
    old = card.button(label)
    await dana.edits(card, cents=9000)
    await fay.clicks(old, on=card)
    assert "decided nothing" in fay.whispers[-1].text
    assert (paid, thread.cards) == ([], [card])


async def test_a_journaled_edit_is_checked_again(office, ask, paid, dana, lee):
    (card,) = (await ask(100)).cards
    value, place = card.button("Approve")["value"], ThreadRef(office.general.id)
    for who, cents, why in [(dana, 99_000, "more than was paid"), (lee, 50, "Only")]:
        edit = EditCard(who.id, who.id, place, card=value, arguments=json.dumps({"cents": cents}))
        await office.bot.queue.submit(edit)
        await office.settled()
        assert why in who.whispers[-1].text
    await dana.clicks("Approve", on=card)
    assert paid == [100]


@pytest.mark.parametrize(("button", "kept"), [("Approve", True), ("Deny", False)])
async def test_erasure_treats_both_versions_alike(office, ask, dana, button, kept):
    (card,) = (await ask(100, note="zebracorn")).cards
    await dana.edits(card, note="okapicorn")
    await dana.clicks(button, on=card)
    confirm = await dana.runs("/grok forget me")
    await dana.clicks(confirm.buttons[0], on=confirm)
    assert [bool(arguments) for *_, arguments in await audited(office)] == [kept, kept]
    stored = everything_in(office.database)
    assert (b"zebracorn" in stored, b"okapicorn" in stored) == (kept, kept)


@pytest.mark.every_way
async def test_a_late_reason_reaches_the_model_once(office, model, ask, dana, fay):
    thread = await ask(5000)
    (card,) = thread.cards
    await fay.clicks("Deny", on=card)
    assert thread.answers == ["Noted."]
    await fay.gives_reason(card, "Past thirty days")
    await office.restart()
    for _ in range(2):
        await dana.says("@Grok why?", thread)
        assert heard(model).count("Past thirty days") == 1
    assert "Past thirty days" in card.text
    assert "Do not try" not in "".join(message.text for message in thread.messages)


async def test_forgetting_whoever_gave_a_reason_erases_it(office, ask, dana, fay):
    thread = await ask(5000)
    (card,) = thread.cards
    await fay.clicks("Deny", on=card)
    await fay.gives_reason(card, "zebracorn")
    await dana.says("@Grok why?", thread)
    confirm = await fay.runs("/grok forget me")
    await fay.clicks(confirm.buttons[0], on=confirm)
    assert b"zebracorn" not in everything_in(office.database)


async def test_only_the_requester_withdraws(model, ask, paid, dana, fay):
    thread = await ask(5000)
    (card,), copy = thread.cards, fay.dm.messages[-1]
    approve = copy.button("Approve")
    await fay.clicks(card.button("Withdraw"), on=card)
    assert thread.cards == [card]
    await dana.clicks("Withdraw", on=card)
    await fay.clicks(approve, on=copy)
    assert "no longer open" in fay.whispers[-1].text
    assert (paid, thread.replies, card.buttons, copy.buttons) == ([], [card], [], [])
    await dana.says("@Grok and now?", thread)
    assert "The requester withdrew this" in heard(model)


@pytest.mark.parametrize("withdraw_first", [True, False])
async def test_withdrawing_one_card_leaves_the_other_its_answer(
    ask, paid, dana, fay, withdraw_first
):
    thread = await ask(5000, 6000)
    one, other = thread.cards
    clicks = [(dana, "Withdraw", one), (fay, "Approve", other)]
    for who, button, card in clicks if withdraw_first else clicks[::-1]:
        await who.clicks(button, on=card)
    assert (paid, thread.answers) == ([6000], ["Noted."])


async def test_approvers_get_one_reminder_before_the_expiry(office, ask, paid, fay):
    start = office.now()
    (card,) = (await ask(5000)).cards
    counts = []
    for hours in (12, 19, 23, 25):
        await office.travel_to(start + hours * HOUR)
        await office.restart()
        counts.append(len(fay.dm.messages))
    assert counts == [1, 2, 2, 2]
    assert (paid, card.buttons, "Expired" in card.text) == ([], [], True)


async def test_a_later_call_to_the_same_place_voids_the_card(post, dana, team):
    thread = await post("Lunch at 12")
    (old,) = thread.cards
    approve = old.button("Approve")
    await post("Lunch at 1", to=thread, channel=team.id)
    (new,) = thread.cards
    assert "replace" in old.text.lower()
    assert "replace" in new.text.lower()
    await dana.clicks(approve, on=old)
    await dana.clicks("Approve", on=new)
    (sent,) = team.messages
    assert sent.markdown == "Lunch at 1"
    assert sent.ts.replace(".", "") in json.dumps(new.blocks)


async def test_siblings_colleagues_and_other_places_void_nothing(post, lee):
    thread = await post("One", "Two")
    await post("Three", by=lee, to=thread)
    await post("Four", to=thread, channel="#general")
    await post("Five")
    assert len(thread.cards) == 4


@pytest.mark.every_way
@pytest.mark.parametrize("cents", [300, 5])
async def test_with_no_destination_the_model_names_the_card(office, model, ask, paid, dana, cents):
    thread = await ask(100)
    assert REPLACES not in model.requests[-1].functions["refund"]["properties"]
    await ask(200, to=thread)
    old, _ = thread.cards
    (name,) = model.requests[-1].functions["refund"]["properties"][REPLACES]["enum"]
    assert name in heard(model)
    await ask(cents, to=thread, **{REPLACES: name})
    assert "replace" in old.text.lower()
    for card in thread.cards:
        await dana.clicks("Approve", on=card)
    assert sorted(paid) == sorted([200, cents])
    assert REPLACES not in str(await audited(office))


async def test_a_colleagues_card_cannot_be_named(model, ask, lee):
    thread = await ask(100)
    name = thread.cards[0].button("Approve")["value"][:8]
    await ask(200, by=lee, to=thread, **{REPLACES: name})
    assert REPLACES not in model.requests[-1].functions["refund"]["properties"]
    assert len(thread.cards) == 2


@pytest.mark.parametrize(("cents", "words"), [(13, "but it failed"), (14, "cannot tell whether")])
async def test_a_card_says_what_came_of_it(ask, dana, cents, words):
    thread = await ask(cents)
    (card,) = thread.cards
    await dana.clicks("Approve", on=card)
    assert words in card.text.lower()
    shown = "".join(message.text for message in thread.messages)
    assert "Do not try" not in shown
    assert "Ask the requester" not in shown


@pytest.mark.parametrize("seed", range(6))
async def test_racing_clicks_edits_and_crashes_run_only_what_was_approved(
    office, ask, paid, dana, fay, gus, lee, seed
):
    chance = random.Random(seed)
    thread = await ask(5000)
    (card,) = thread.cards
    approve = card.button("Approve")
    call_id, place = approve["value"], ThreadRef(office.general.id)
    values, yeses = [call_id], set()

    async def act(number):
        who, value = chance.choice([dana, dana, fay, gus, lee]), chance.choice(values[-2:])
        if chance.random() < 0.5:
            arguments = json.dumps({"cents": chance.choice([1, 100, 2000]) + number})
            edit = EditCard(f"edit{number}", who.id, place, card=value, arguments=arguments)
            await office.bot.queue.submit(edit)
        else:
            yeses.add((who.id, value))
            await who.clicks(approve | {"value": value}, on=card, wait=False)

    for step in range(6):
        await asyncio.gather(*(act(step * 3 + each) for each in range(3)))
        if chance.random() < 0.3:
            await office.restart()
        await office.settled()
        call = await Calls(office.bot.services.db).get(call_id)
        values.append(call.card)
        if call.outcome:
            break
        assert card.button("Approve")["value"] == call.card
    cents = json.loads(call.arguments)["cents"]
    assert paid in (
        [[cents]] if call.outcome == "done" else [[], [cents]] if call.outcome else [[]]
    )
    if paid:
        agreed = {who for who, value in yeses if value == call.card}
        assert agreed & ({fay.id, gus.id} if cents >= 1000 else {dana.id})
        assert dana.id in agreed or call.edited_by in ("", dana.id)
        assert (card.buttons, thread.answers) == ([], ["Noted."])


async def test_an_edited_schedule_is_prepared_again(office, model, dana):
    office.enable("create_schedule")
    model.will(Call("create_schedule", {"task": "Say hello.", "cron": "0 9 * * *"}))
    (card,) = (await dana.says("@Grok every morning")).cards
    await dana.edits(card, time="07:30")
    assert ("7:30" in card.text, "9:00" in card.text) == (True, False)
    await dana.clicks("Approve", on=card)
    (stored,) = query(office.database, "select body from schedules")
    assert json.loads(stored)["cron"] == "30 7 * * *"


async def test_a_look_up_before_the_card_is_listed_under_the_one_answer(office, model, dana):
    @action(read_only=True, private=False)
    async def find_order() -> str:
        """Find an order."""
        return "It cost 100."

    office.install(find_order)
    model.will(Call("find_order", {}))
    model.will(Call("refund", {"cents": 100}))
    thread = await dana.says("@Grok refund it")
    (card,) = thread.replies
    await dana.clicks("Approve", on=card)
    _, answer = thread.replies
    assert answer.text.count("✓") == 2


async def test_an_approved_call_that_is_then_refused_says_nothing_was_sent(post, dana, team):
    (card,) = (await post("Lunch")).cards
    team.archived = True
    await dana.clicks("Approve", on=card)
    assert ("Nothing was sent" in card.text, team.messages) == (True, [])
