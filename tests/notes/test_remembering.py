"""Saving and correcting notes."""

import json
import re

import pytest

from grokdesk.features.notes import action
from grokdesk.testing.xai import Call
from tests.stored import query


async def test_a_note_takes_a_click_whatever_the_manifest_says(office, model, dana, propose, told):
    office.enable("remember", approval="none")
    (card,) = (await propose(dana, "Our year starts in February", "channel")).cards
    assert card.text.startswith("Remember this for #general?")
    assert "February" in card.text and "scope" not in card.text.lower()
    assert query(office.database, "select id from notes") == []

    await dana.edits(card, text="Our year starts in March", scope="Just me")
    assert card.text.startswith("Remember this for dana alone")
    model.will_say("Saved.")
    await dana.clicks("Approve", on=card)
    assert "starts in March" in await told(dana, dana.dm)


async def test_a_call_that_cannot_be_saved_says_why(dana, remember, refusal, monkeypatch):
    assert "Only an admin" in await refusal(dana, "Hi", "workspace")
    assert "in that channel" in await refusal(dana, "Hi", "channel", dana.dm)
    assert "empty" in await refusal(dana, " \n", "me")
    assert "500" in await refusal(dana, "x" * 501, "me")
    assert "No note with that id" in await refusal(dana, "Hi", "me", replaces="abc")
    monkeypatch.setattr(action, "MAX_NOTES", 1)
    await remember(dana, "One", "me")
    assert "the limit" in await refusal(dana, "Two", "me")


async def test_an_admin_who_is_one_no_longer_saves_nothing(office, model, admin, propose):
    thread = await propose(admin, "Hi", "workspace")
    admin.user.admin = False
    model.will_say("I cannot.")
    await admin.clicks("Approve", on=thread.cards[0])
    assert query(office.database, "select id from notes") == []


async def test_a_scheduled_run_gets_notes_and_cannot_save_one(office, model, dana, remember):
    await remember(dana, "I like tea", "me")
    model.will(Call("create_schedule", {"task": "Greet me", "cron": "0 9 * * *"}))
    thread = await dana.says("@Grok greet me daily")
    model.will_say("Scheduled.")
    await dana.clicks("Approve", on=thread.cards[0])
    assert "remember" in model.requests[-1].functions
    model.will_say("Good morning.")
    await dana.clicks("Run now", on=await dana.runs("/grok schedules"))
    assert "I like tea" in model.requests[-1].text
    assert "remember" not in model.requests[-1].functions


async def test_a_correction_replaces_a_note_that_one_may_edit(
    office, model, dana, lee, remember, propose, refusal, told
):
    await remember(dana, "Standup is at nine", "channel")
    (old,) = re.findall(r"\[Note (\w+)", await told(dana))
    assert "Only the person who saved" in await refusal(lee, "Never", "channel", replaces=old)
    assert "No note with that id" in await refusal(dana, "Ten", "me", dana.dm, replaces=old)

    thread = await propose(dana, "Standup is at ten", "channel", replaces=old)
    assert "Standup is at nine" in thread.cards[0].text
    model.will_say("Corrected.")
    await dana.clicks("Approve", on=thread.cards[0])
    heard = await told(lee, thread)
    assert "at ten" in heard and "at nine" not in heard

    log = "select {} from audit where kind = 'note' order by id"
    assert query(office.database, log.format("action")) == ["saved", "replaced"]
    assert json.loads(query(office.database, log.format("arguments"))[1])["replaces"] == old


async def test_a_private_channels_words_are_not_saved_for_everyone(
    slack, model, admin, remember, refusal
):
    board = slack.add_channel("board", private=True, members=[admin.user])
    await admin.says("We buy Initech", board)
    assert "private conversation" in await refusal(admin, "Initech", "workspace", board)
    await remember(admin, "Initech", "channel", board)

    model.will(Call("read_channel", {"channel": f"<#{board.id}>"}))
    model.will_say("Read.")
    thread = await admin.says("what is new on the board?", admin.dm)
    assert "private conversation" in await refusal(admin, "Initech", "workspace", thread)
    await remember(admin, "Initech", "me", thread)


@pytest.mark.parametrize(
    ("rule", "too_wide", "allowed"),
    [({"users": ["ada"]}, "channel", "me"), ({"channels": ["#general"]}, "workspace", "channel")],
)
async def test_restricted_data_is_not_saved_to_a_wider_scope(
    admin, internal_thread, remember, refusal, rule, too_wide, allowed
):
    thread = await internal_thread(admin, **rule)
    assert "not open to everyone" in await refusal(admin, "Figures", too_wide, thread)
    await remember(admin, "Figures", allowed, thread)
