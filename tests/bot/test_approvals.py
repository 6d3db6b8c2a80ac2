import asyncio
import random

import grpc
import pytest

from grokdesk import Context, action
from grokdesk.testing.xai import Call, Say


@pytest.fixture(autouse=True)
def filed(office, model):
    """The titles of the tickets filed. Unless scripted otherwise, the model says "Noted."."""
    titles = []

    @action
    async def file_ticket(title: str) -> str:
        """File a ticket."""
        titles.append(title)
        return f"Filed {title[:20]}."

    office.install(file_ticket)
    model.responder = lambda _: [Say("Noted.")]
    return titles


@pytest.fixture
def ask(model, dana):
    def ask(*titles, **how):
        model.will(*(Call("file_ticket", {"title": title}) for title in titles))
        return dana.says("@Grok file it", **how)

    return ask


async def test_a_bystander_is_told_privately_and_the_card_stays(ask, filed, dana, lee, admin):
    (card,) = (await ask("VPN")).cards
    for bystander, button in [(lee, "Approve"), (admin, "Deny")]:
        await bystander.clicks(button, on=card)
        assert "Only the person who asked" in bystander.whispers[-1].text
    assert filed == []
    await dana.clicks("Approve", on=card)
    assert filed == ["VPN"]


async def test_an_admin_decides_from_their_own_dm(office, ask, filed, dana, admin):
    office.configure(actions={"file_ticket": {"approval": "admin"}})
    thread = await ask("VPN", to=dana.dm)
    (card,), (copy,) = thread.cards, admin.dm.messages
    await dana.clicks("Approve", on=card)
    assert filed == []
    await admin.clicks("Approve", on=copy)
    assert (filed, thread.answers) == (["VPN"], ["Noted."])
    for each in (card, copy):
        assert f"Approved by <@{admin.id}>" in each.text
        assert each.buttons == []


@pytest.mark.every_way
async def test_two_clicks_after_a_restart_act_once(office, ask, filed, dana):
    thread = await ask("VPN")
    (card,) = thread.cards
    await office.restart()
    approve = card.button("Approve")
    await asyncio.gather(dana.clicks(approve, on=card), dana.clicks(approve, on=card))
    assert (filed, thread.answers) == (["VPN"], ["Noted."])
    assert f"Approved by <@{dana.id}>" in card.text


async def test_a_very_long_argument_is_shown_whole_and_run_exactly(ask, filed, dana):
    title = "".join(f"{n} *é* [a](https://x.test) <!here> &lt; ```\n" for n in range(1500))
    thread = await ask(title)
    blocks = [b for reply in thread.replies for b in reply.blocks if b["type"] == "rich_text"]
    assert "".join(block["elements"][0]["elements"][0]["text"] for block in blocks) == title
    (card,) = thread.cards
    await dana.clicks("Approve", on=card)
    assert (filed, thread.cards) == ([title], [])


async def test_an_expired_card_runs_nothing(office, slack, model, ask, filed, dana):
    office.configure(limits={"approval_hours": 0.1 / 3600})
    thread = await ask("VPN")
    await slack.until(lambda: any("Expired" in reply.text for reply in thread.replies))
    await dana.says("@Grok well?", to=thread)
    assert "Nobody decided in time" in "".join(m.text for m in model.requests[-1].history)
    assert (filed, thread.cards) == ([], [])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
async def test_the_turn_resumes_once_both_cards_are_decided(model, ask, filed, dana, order):
    cards = (await ask("VPN", "Wi-Fi")).cards
    for number in order:
        assert len(model.requests) == 1
        await dana.clicks(["Approve", "Deny"][number], on=cards[number])
    approved, denied = model.requests[1].results
    assert (filed, approved) == (["VPN"], "Filed VPN.")
    assert "Denied" in denied
    assert f"Denied by <@{dana.id}>" in cards[1].text


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.every_way
async def test_after_a_question_meanwhile_the_outcome_is_a_message(model, ask, dana, lee, own):
    thread = await ask("VPN")
    await (dana if own else lee).says("@Grok what is a VPN?", to=thread)
    assert "awaiting approval" in model.requests[1].results[0]
    await dana.clicks("Approve", on=thread.cards[0])
    (outcome,) = model.requests[2].news
    assert outcome.role == "user"
    assert "Filed VPN." in outcome.text


async def test_a_click_while_the_turn_still_runs_acts_once(office, slack, ask, filed, dana):
    posting = slack.hold("chat.postMessage", after=True)
    thread = await ask("VPN", wait=False)
    await posting.reached()
    (card,) = thread.cards
    await dana.clicks("Approve", on=card, wait=False)
    await slack.until(lambda: not card.buttons)
    posting.release()
    await office.settled()
    assert (filed, thread.answers, thread.cards) == (["VPN"], ["Noted."], [])


async def test_a_card_that_slack_refuses_fails_only_its_own_call(slack, model, ask, filed, dana):
    slack.fail("chat.postMessage", "restricted_action", skip=1)
    (card,) = (await ask("VPN", "Wi-Fi")).cards
    await dana.clicks("Approve", on=card)
    assert filed == ["VPN"]
    assert "Slack refused the approval card" in model.requests[1].results[1]


async def test_a_turn_that_fails_closes_its_cards(office, model, filed, dana):
    @action
    async def spoil(ctx: Context) -> str:
        """Put something other than text on the receipt."""
        ctx.receipt.append(None)
        return "ok"

    office.install(spoil, approval="none")
    model.will(Call("file_ticket", {"title": "VPN"}), Call("spoil"))
    thread = await dana.says("@Grok go")
    assert any("Withdrawn" in reply.text for reply in thread.replies)
    assert (filed, thread.cards) == ([], [])


async def test_the_receipt_shows_what_ran_though_the_model_then_fails(model, ask, filed, dana):
    thread = await ask("VPN")
    model.will_fail(grpc.StatusCode.PERMISSION_DENIED, "no credits")
    await dana.clicks("Approve", on=thread.cards[0])
    assert filed == ["VPN"]
    assert "✓ File ticket: done" in thread.last.text


async def test_a_rule_tightened_since_the_card_holds(office, ask, filed, dana, admin):
    (card,) = (await ask("VPN")).cards
    office.configure(actions={"file_ticket": {"approval": "admin"}})
    await dana.clicks("Approve", on=card)
    assert filed == []
    assert "Only an admin" in dana.whispers[-1].text


async def test_an_action_switched_off_since_the_card_does_not_run(office, model, ask, filed, dana):
    (card,) = (await ask("VPN")).cards
    office.configure(actions={"file_ticket": {"enabled": False}})
    await dana.clicks("Approve", on=card)
    assert filed == []
    assert "error" in model.requests[1].results[0]


@pytest.mark.parametrize("seed", range(8))
async def test_in_any_order_only_what_was_approved_runs_and_is_told_once(
    office, model, ask, filed, dana, lee, seed
):
    rng, titles = random.Random(seed), ["one", "two", "three"]
    thread = await ask(*titles)
    steps, approved = [], []

    def click(person, label, card):
        button = card.button(label)
        return lambda **how: person.clicks(button, on=card, **how)

    async def restart(**_):
        await office.settled()
        await office.restart()

    async def expire_chains(**_):
        model.expire_chains()

    for title, card in zip(titles, thread.cards, strict=True):
        label = rng.choice(["Approve", "Deny"])
        approved += [title] * (label == "Approve")
        steps += [click(dana, label, card), click(dana, label, card), click(lee, "Approve", card)]
    steps += [
        restart,
        expire_chains,
        *[lambda **how: lee.says("@Grok news?", to=thread, **how)] * 2,
    ]
    rng.shuffle(steps)
    for step in steps:
        await step(wait=rng.random() < 0.5)
    await office.settled()

    await dana.says("@Grok well?", to=thread)
    history = model.requests[-1].history
    told = "\n".join(message.text for message in history)
    assert sorted(filed) == sorted(approved)
    assert [told.count(f"Filed {title}.") for title in titles] == [t in approved for t in titles]
    assert told.count("Denied") == len(titles) - len(approved)
    assert sum(message.role == "tool" for message in history) == len(titles)
    assert thread.cards == []
