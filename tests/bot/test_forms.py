"""A card's Edit form, and the form for a denial's reason."""

import asyncio
import json
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field

from grokdesk import ActionError, action
from grokdesk.agent import card_forms
from grokdesk.records import EditCard
from grokdesk.runtime.queue import Journal
from grokdesk.testing import FormRefused
from grokdesk.testing.xai import Say


def _is_known(code):
    if code == "XX":
        raise ValueError("we do not ship there")
    return code


class Address(BaseModel):
    city: str
    country: Annotated[str, Field(pattern="^[A-Z]{2}$"), AfterValidator(_is_known)]


def in_stock(ctx, call):
    if call["count"] == 13:
        raise ActionError("Only 12 are in stock.")


ORDER = {
    "count": 2,
    "speed": "slow",
    "day": "2027-03-01",
    "address": {"city": "Oslo", "country": "NO"},
    "note": " Ring twice.\r\n",
}


@pytest.fixture
def orders(office):
    made = []

    @action(check=in_stock)
    async def order(
        count: Annotated[int, Field(ge=1, le=20)],
        speed: Literal["slow", "fast"],
        day: date,
        address: Address,
        note: str,
    ) -> str:
        """Order chairs."""
        made.append((count, speed, day, address.city, note))
        return "Ordered."

    office.install(order, approval="requester")
    return made


@pytest.fixture
def ask(model, dana, orders):
    async def ask(name="order", **arguments):
        model.will_call(name, **(ORDER | arguments if name == "order" else arguments))
        return await dana.says("@Grok please")

    return ask


async def approve(model, person, thread):
    model.will_say("Done.")
    await person.clicks("Approve", on=thread.cards[0])


async def test_what_was_edited_runs_and_the_rest_is_as_it_was(model, dana, ask, orders):
    thread = await ask()
    await dana.edits(thread.cards[0], count=5, day=date(2027, 4, 1), address={"city": "Bergen"})
    assert (dana.form, orders) == (None, [])
    await approve(model, dana, thread)
    assert orders == [(5, "slow", date(2027, 4, 1), "Bergen", " Ring twice.\r\n")]


@pytest.mark.parametrize(
    ("bad", "errors"),
    [
        ({"count": 21}, {"count": "Enter 20 or less."}),
        ({"count": 13}, {"count": "Only 12 are in stock."}),
        ({"address": {"country": "XX"}}, {"address.country": "We do not ship there."}),
        (
            {"address": {"country": "Norway"}},
            {"address.country": "This is not written in the way that is expected."},
        ),
    ],
)
async def test_bad_input_shows_by_its_field_and_nothing_typed_is_lost(
    model, dana, ask, orders, bad, errors
):
    thread = await ask()
    with pytest.raises(FormRefused):
        await dana.edits(thread.cards[0], note="Knock.", **bad)
    assert (dana.form.errors, dana.form.values["note"]) == (errors, "Knock.")

    await dana.submits(count=3, address={"country": "SE"})
    await approve(model, dana, thread)
    assert orders == [(3, "slow", date(2027, 3, 1), "Oslo", "Knock.")]


async def test_a_text_that_is_too_long_for_the_form_is_kept_whole(model, dana, ask, orders):
    thread = await ask(note="long " * 700)
    await dana.clicks("Edit", on=thread.cards[0])
    assert "too long for a form, so it stays as it is" in dana.form.text
    await dana.submits(speed="fast")
    await approve(model, dana, thread)
    assert orders == [(2, "fast", date(2027, 3, 1), "Oslo", "long " * 700)]


async def test_a_bystander_gets_no_form(lee, ask):
    thread = await ask()
    await lee.clicks("Edit", on=thread.cards[0])
    assert (lee.form, len(lee.whispers)) == (None, 1)


async def test_someone_who_lost_the_right_while_typing_changes_nothing(office, admin, ask):
    office.enable("order", approval="admin")
    thread = await ask()
    before = thread.cards[0].text
    await admin.clicks("Edit", on=thread.cards[0])
    admin.user.admin = False
    with pytest.raises(FormRefused):
        await admin.submits(count=9)
    assert thread.cards[0].text == before


async def test_a_form_opened_on_an_earlier_version_overwrites_nothing(office, dana, admin, ask):
    office.enable("order", approval="admin")
    thread = await ask()
    await admin.clicks("Edit", on=thread.cards[0])
    await dana.edits(thread.cards[0], note="Knock.")
    with pytest.raises(FormRefused):
        await admin.submits(note="Shout.")
    assert admin.form.values["note"] == "Shout."
    assert "Knock." in thread.cards[0].text


async def test_saving_with_no_change_leaves_the_card_alone(dana, ask):
    thread = await ask()
    before = thread.cards[0].button("Approve")
    await dana.edits(thread.cards[0])
    assert (dana.form, thread.cards[0].button("Approve")) == (None, before)


async def test_a_form_outlasts_a_restart_and_is_journaled_before_its_ack(office, slack, dana, ask):
    # A shipped action, since the kit installs a test's own only after the journal has resumed.
    thread = await ask("send_team_message", channel="#general", message="Ring.")
    opened_on = thread.cards[0].button("Edit")["value"]
    await dana.clicks("Edit", on=thread.cards[0])
    await office.restart()
    office.bot.queue.handlers[EditCard] = lambda _: asyncio.Event().wait()
    assert await slack.submit(dana.user, message="Knock.") == {}
    [edit] = [r for r in await Journal(office.bot.services.db).pending() if type(r) is EditCard]
    assert (edit.card, json.loads(edit.arguments)["message"]) == (opened_on, "Knock.")

    await office.restart()
    await office.settled()
    assert "Knock." in thread.cards[0].text


async def test_a_slow_check_does_not_hold_up_the_form(office, slack, dana, ask, monkeypatch):
    monkeypatch.setattr(card_forms, "MAX_CHECK_SECONDS", 0.05)
    answered = asyncio.Event()

    async def slow(ctx, call):
        if call["word"] == "later":
            await answered.wait()

    @action(check=slow)
    async def say(word: str) -> str:
        """Say it."""
        return word

    office.install(say, approval="requester")
    thread = await ask("say", word="now")
    await dana.clicks("Edit", on=thread.cards[0])
    assert await slack.submit(dana.user, word="later") == {}
    answered.set()
    await office.settled()
    assert "later" in thread.cards[0].text


async def test_a_form_that_slack_does_not_open_is_explained(slack, dana, ask):
    thread = await ask()
    slack.fail("views.open", "expired_trigger_id")
    await dana.clicks("Edit", on=thread.cards[0])
    assert dana.whispers[-1].text == "The form did not open. Press the button again."


async def test_a_typed_secret_is_masked(slack, dana, ask):
    thread = await ask()
    await dana.edits(thread.cards[0], note=f"Use {slack.bot_token}")
    assert "Use " in thread.cards[0].text
    assert slack.bot_token not in thread.cards[0].text


async def test_a_destination_is_picked_and_checked(slack, model, dana, ask, team):
    thread = await ask("send_team_message", channel="#general", message="Hello.")
    closed = slack.add_channel("board", private=True)
    with pytest.raises(FormRefused) as refused:
        await dana.edits(thread.cards[0], channel=closed)
    assert list(refused.value.errors) == ["channel"]
    await dana.submits(channel=team)
    await approve(model, dana, thread)
    assert "Hello." in team.messages[-1].text


async def test_a_thread_stays_the_destination(office, model, dana, lee, ask):
    other = await lee.says("Any news?")
    link = f"https://example.slack.com/archives/{office.general.id}/p{other.ts.replace('.', '')}"
    thread = await ask("send_team_message", channel=link, message="None.")
    await dana.edits(thread.cards[0], message="Some.")
    await approve(model, dana, thread)
    assert "Some." in other.last.text


@pytest.mark.parametrize("is_picked", [False, True])
async def test_a_person_is_kept_or_picked_as_the_destination(model, dana, lee, ask, is_picked):
    to = "#general" if is_picked else f"<@{lee.id}>"
    thread = await ask("send_team_message", channel=to, message="Hi.")
    await dana.edits(
        thread.cards[0], message="Hello.", **{"channel": lee.user} if is_picked else {}
    )
    await approve(model, dana, thread)
    assert "Hello." in lee.dm.messages[-1].text


async def test_a_reason_is_asked_for_only_after_the_denial(model, dana, lee, ask):
    thread = await ask()
    card = thread.cards[0]
    model.responder = lambda _: [Say("Understood.")]
    await dana.clicks("Deny", on=card)
    assert dana.form is None
    with pytest.raises(FormRefused, match="No form opened"):
        await lee.gives_reason(card, "Mine.")
    for bad in ("", "  ", "x" * 1001):
        with pytest.raises(FormRefused) as refused:
            await dana.gives_reason(card, bad)
        assert list(refused.value.errors) == ["reason"]
    await dana.submits(reason="We have enough chairs.")
    assert "We have enough chairs." in card.text
