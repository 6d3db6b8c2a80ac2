"""How a card looks in each state, and where its copies go."""

from dataclasses import replace

import pytest

from grokdesk import Markdown, action
from grokdesk.agent.store.calls import Calls
from grokdesk.db.database import encode
from grokdesk.errors import ActionError
from grokdesk.testing.xai import Say


@pytest.fixture
def fay(office):
    return office.user("fay")


@pytest.fixture
def ask(office, model, dana, lee, fay):
    """Ask for a refund, which Lee decides or, from 1,000 up, Fay."""

    @action(card=lambda ctx, call: f"Refund {call['amount']} euros?")
    async def refund(amount: int, note: Markdown) -> str:
        """Refund an order."""
        if amount == 13:
            raise ActionError("The ledger is locked.")
        return "Ledger entry 77."

    large = {"when": {"amount": {"minimum": 1000}}, "approval": {"by": [fay.id]}}
    office.install(refund, approval={"by": [lee.id]}, approval_rules=[large])
    model.responder = lambda _: [Say("Noted.")]

    def ask(amount=40, note="Sorry", **how):
        model.will_call("refund", amount=amount, note=note)
        return dana.says("@Grok refund the secret client", **how)

    return ask


async def test_a_card_opens_with_its_sentence_and_says_whom_it_waits_for(ask, dana, lee):
    thread = await ask(note="**So** sorry <!channel>, see [our terms](https://evil.test/a)")
    (card,), (copy,) = thread.cards, lee.dm.messages
    for each in card, copy:
        assert each.raw_text == each.text.splitlines()[0] == "Refund 40 euros?"
        assert "So sorry <!channel>, see our terms (https://evil.test/a)" in each.text
        assert f"Waiting for <@{lee.id}> until <!date^" in each.text
        assert each.pings == []
    assert card.buttons == ["Approve", "Edit", "Deny", "Withdraw"]
    assert copy.buttons == ["Approve", "Edit", "Deny"]
    assert "Open the thread" in copy.text
    assert thread.answers == []


async def test_an_approver_learns_nothing_of_a_private_thread(slack, ask, dana, lee):
    secret = slack.add_channel("merger", private=True, members=[dana.user, slack.bot])
    thread = await ask(to=secret)
    (card,), (copy,) = thread.cards, lee.dm.messages
    home = await lee.opens_home()
    before = f"{home.blocks}{copy.blocks}"
    await lee.clicks("Approve", on=home)
    for leak in secret.id, "merger", "secret client", "Ledger":
        assert leak not in f"{before}{copy.blocks}"
    for each in card, copy:
        assert f"Approved by <@{lee.id}> (<!date^" in each.text
        assert "Working on it" not in each.text
        assert each.buttons == []


async def test_a_decision_reaches_every_open_home_tab(slack, ask, dana, lee):
    await ask()
    for person in dana, lee:
        assert "Refund 40 euros?" in (await person.opens_home()).text
    await dana.clicks("Withdraw", on=slack.homes[dana.id])
    assert f"Withdrawn by <@{dana.id}>" in lee.dm.messages[0].text
    for person in dana, lee:
        assert "Nothing is waiting." in slack.homes[person.id].text


async def test_a_denied_card_takes_a_reason(ask, lee):
    (card,), (copy,) = (await ask()).cards, lee.dm.messages
    await lee.clicks("Deny", on=copy)
    assert "Nothing was sent." in card.text
    assert copy.buttons == ["Add a reason"]
    await lee.gives_reason(copy, "Paid already")
    for each in card, copy:
        assert each.text.endswith("Reason\nPaid already")
        assert each.buttons == []


async def test_an_approved_call_that_fails_says_so(ask, lee):
    (card,) = (await ask(13)).cards
    await lee.clicks("Approve", on=card)
    assert card.text.endswith("but it failed.")


async def test_an_edit_moves_the_card_to_another_approver(ask, dana, lee, fay):
    (card,) = (await ask()).cards
    await dana.edits(card, amount=5000)
    (former,), (copy,) = lee.dm.messages, fay.dm.messages
    for each in card, former, copy:
        assert each.text.startswith("Refund 5000 euros?")
        assert f"Edited by <@{dana.id}>. Waiting for <@{fay.id}>" in each.text
    assert (former.buttons, copy.buttons) == ([], ["Approve", "Edit", "Deny"])


async def test_an_edit_adds_and_removes_messages_in_every_copy(ask, dana, lee):
    thread = await ask()
    await dana.edits(thread.cards[0], note="**語** x " * 350)
    for messages in thread.replies, lee.dm.messages:
        assert len(messages) > 1
        assert sum(message.text.count("語") for message in messages) == 350
        assert [message for message in messages if message.buttons] == messages[-1:]
    home = await lee.opens_home()
    assert "Open the card" in home.text
    assert "Approve" not in home.buttons

    await dana.edits(thread.cards[0], note="Short")
    for (card,) in thread.replies, lee.dm.messages:
        assert "Short" in card.text
        assert "Approve" in card.buttons


async def test_a_deleted_copy_does_not_hold_up_the_others(slack, ask, lee):
    (card,) = (await ask()).cards
    slack.remove_message(lee.dm.messages[0])
    await lee.clicks("Approve", on=card)
    assert "Approved by" in card.text


async def test_an_approver_is_reminded_once_and_then_the_copies_expire(office, ask, lee):
    (card,) = (await ask()).cards
    await office.travel_to(office.now() + 20 * 3600)
    await office.restart()
    await office.travel_to(office.now() + 5 * 3600)
    copy, reminder = lee.dm.messages
    assert reminder.raw_text == "Reminder: Refund 40 euros?"
    assert copy.ts.replace(".", "") in reminder.text
    for each in card, copy:
        assert "Expired" in each.text
        assert each.buttons == []


async def test_home_counts_10000_open_cards(office, ask, lee, fay):
    await ask()
    db = office.bot.services.db
    (call,) = await Calls(db).awaiting()

    def fill():
        for number in range(10_000):
            other = replace(call, id=f"c{number}")
            row = {"id": other.id, "place": "C1:1.0", "turn": "t", "request": "t"}
            db.defer_insert("calls", **row, user_id=call.user, state="awaiting", body=encode(other))

    await db.run(fill)
    for person, words in (lee, "And 9,996 more"), (fay, "Nothing is waiting."):
        assert words in (await person.opens_home()).text
