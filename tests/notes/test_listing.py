"""Seeing, editing and deleting notes."""

import re
import time

import pytest

from grokdesk.privacy.retention import apply_retention
from grokdesk.testing.colleague import FormRefused
from tests.stored import everything_in, query


async def test_people_see_only_their_notes_and_change_only_their_own(
    office, slack, dana, lee, admin, remember
):
    board = slack.add_channel("board", private=True, members=[dana.user])
    await remember(dana, "I like tea", "me")
    await remember(dana, "We buy Initech", "channel", board)
    await remember(dana, "Standup is at <!channel> nine", "channel")
    await remember(admin, "We start in February", "workspace")

    for person, words, editable in [
        (dana, ["I like", "Initech", "Standup", "February"], 3),
        (lee, ["Standup", "February"], 0),
        (admin, ["Standup", "February"], 2),
    ]:
        listed = await person.runs("/grok notes", person.dm)
        for page in listed, await person.opens_home():
            shown = [w for w in ("I like", "Initech", "Standup", "February") if w in page.text]
            assert (shown, page.buttons.count("Delete")) == (words, editable)
            assert f"Saved by <@{dana.id}>" in page.text
        assert "channel" not in str(listed.pings)
    assert "not open to guests" in (await office.user("gus", guest=True).runs("/grok notes")).text


async def test_an_edit_and_a_deletion_reach_threads_that_had_the_note(
    office, model, dana, remember, told
):
    await remember(dana, "I like oolong", "me")
    model.will_say("Hello.")
    thread = await dana.says("hello", dana.dm)
    copies = f"select body from items where place like '{dana.dm.id}:%'"

    stale = await dana.runs("/grok notes")
    with pytest.raises(FormRefused):
        await dana.edits(stale, text=" ")
    await dana.edits(await dana.opens_home(), text="I like coffee")
    assert "oolong" not in str(query(office.database, copies))
    assert f"Edited by <@{dana.id}>" in (await dana.opens_home()).text
    heard = await told(dana, thread)
    assert "coffee" in heard and "oolong" not in heard

    await dana.clicks("Delete", on=stale)
    assert "changed or deleted meanwhile" in dana.whispers[-1].text
    await dana.clicks("Delete", on=await dana.opens_home())
    assert "coffee" not in str(query(office.database, copies))
    assert "coffee" not in await told(dana, thread)
    log = "select action from audit where kind = 'note' order by id"
    assert query(office.database, log) == ["saved", "replaced", "deleted"]


async def test_rights_are_checked_at_the_click(office, slack, dana, remember):
    board = slack.add_channel("board", private=True, members=[dana.user])
    await remember(dana, "We buy Initech", "channel", board)
    home = await dana.opens_home()
    await slack.leave(dana.user, board)
    await dana.clicks("Delete", on=home)
    assert len(query(office.database, "select id from notes")) == 1


async def test_a_note_outlasts_retention(office, dana, remember, told):
    await remember(dana, "I like oolong", "me")
    await office.travel_to(time.time() + 2 * 86400)  # its card's timer keeps the thread
    later = time.time() + 1000 * 86400
    await apply_retention(office.bot.services.db, office.manifest_file.current, later)
    assert query(office.database, "select place from threads") == []
    assert "oolong" in await told(dana, dana.dm)


async def test_deleting_the_question_takes_its_note_back(office, slack, model, dana, lee, remember):
    asked = await remember(dana, "The code word is quokka", "channel")
    model.will_say("Hello.")
    await lee.says("@Grok hello")
    await slack.delete(asked.messages[0])
    await office.settled()
    assert "quokka" not in str(query(office.database, "select body from items"))
    assert query(office.database, "select id from notes") == []


@pytest.mark.parametrize("how", ["delete", "edit", "correct"])
async def test_a_notes_old_words_leave_the_file(office, model, dana, propose, remember, told, how):
    thread = await propose(dana, "The code word is wombat", "channel")
    await dana.edits(thread.cards[0], text="The code word is quokka")
    model.will_say("Saved.")
    await dana.clicks("Approve", on=thread.cards[0])
    (old,) = re.findall(r"\[Note (\w+)", await told(dana))

    if how == "delete":
        await dana.clicks("Delete", on=await dana.opens_home())
    elif how == "edit":
        await dana.edits(await dana.opens_home(), text="There is no code word")
    else:
        await remember(dana, "There is no code word", "channel", replaces=old)
    await office.bot.services.db.scrub()
    assert not re.findall(b".{0,200}(?:wombat|quokka).{0,50}", everything_in(office.database))
    model.will_say("Hello.")
    await dana.says("@Grok hello", thread)
    assert not re.search("wombat|quokka", str(model.requests[-1].history))


async def test_notes_go_with_a_deleted_channel_but_outlast_the_bots_absence(
    office, slack, dana, remember
):
    deleted, left = (slack.add_channel(name, private=True, members=[dana.user]) for name in "ab")
    await remember(dana, "The code word is quokka", "channel", deleted)
    await remember(dana, "Standup is at nine", "channel", left)
    await slack.delete_channel(deleted)
    await slack.leave(slack.bot, left)
    assert query(office.database, "select target from notes") == [left.id]
    assert "quokka" not in str(query(office.database, "select arguments from audit"))


async def test_only_the_channels_that_a_page_needs_are_looked_up(office, slack, dana, remember):
    for number in range(8):
        room = slack.add_channel(f"room{number}", members=[dana.user])
        await remember(dana, f"Fact {number}", "channel", room)
    await office.restart()
    slack.calls.clear()
    first = (await dana.runs("/grok notes", dana.dm)).text
    asked = {
        call.arguments["channel"] for call in slack.calls if call.method == "conversations.info"
    }
    assert len(asked - {dana.dm.id}) == 6
    assert re.findall(r"Fact (\d)", first) == [*"76543"]
    assert "Page 1 of many" in first
    second = (await dana.runs("/grok notes 2", dana.dm)).text
    assert (re.findall(r"Fact (\d)", second), "Page 2 of 2" in second) == ([*"210"], True)
