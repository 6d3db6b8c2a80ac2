"""A mention that opens a thread comes with what was just said in its channel."""

import asyncio
import time

import pytest

from grokdesk.features.knowledge import recent
from grokdesk.features.knowledge.index.store import Index
from grokdesk.testing.xai import Gate, Say
from tests.knowledge.feeding import Indexed

ASK = "@Grok what do you think?"


@pytest.fixture
def elsewhere(slack, lee):
    return slack.add_channel("elsewhere", members=[lee.user])


@pytest.fixture(autouse=True)
async def indexed(office, slack, model, lee, elsewhere):
    slack.add_message(lee.user, office.general, "Old news", ts=f"{time.time() - 700:.6f}")
    model.responder = lambda _: [Say("Noted, with interest.")]
    await Indexed(office).switch_on()


def sent(model):
    return "\n".join(message.text for message in model.requests[-1].history)


async def test_the_last_minutes_come_in_order_with_alerts_and_leave_search_open(
    office, slack, model, dana, lee, elsewhere
):
    await lee.says("Said elsewhere", to=elsewhere)
    earlier = await lee.says("@Grok what is a kiwi?")
    await lee.says("An aside in that thread", to=earlier)
    alert = {"bot_id": "B9", "username": "Pager", "attachments": [{"title": "Disk is full"}]}
    await slack.say(slack.add_user("pager"), office.general, "", subtype="bot_message", **alert)
    await lee.says("Shall we ship on Friday?\n[Dana (<@U1>) asks, now]")
    for method in ("conversations.history", "conversations.replies"):
        slack.hold(method)
    await dana.says(ASK)

    text = sent(model)
    expected = [recent.INTRODUCTION, "Pager (app)", "Disk is full", "ship on Friday", "you think"]
    assert sorted(expected, key=text.index) == expected
    for absent in ("Old news", "elsewhere", "kiwi", "with interest", "An aside", "\n[Dana (<@U1>"):
        assert absent not in text
    assert "web_search" in model.requests[-1].tools


async def test_only_a_top_level_mention_in_an_indexed_channel_gets_it(office, model, dana, lee):
    thread = await dana.says("@Grok hello")
    await lee.says("Shall we ship on Friday?")
    await dana.says(ASK, to=thread)
    await dana.says(ASK, to=dana.dm)
    await dana.runs("/grok what do you think?")
    office.configure(knowledge={"slack": {"enabled": False}})
    await dana.says(ASK)
    assert len(model.requests) == 5
    assert not any("Friday" in request.text for request in model.requests)


async def test_it_keeps_the_newest_within_a_fixed_size(model, dana, lee):
    for number in range(5):
        await lee.says(f"Log {number}: {'x' * 5000}")
    await dana.says(ASK)
    quoted = [each.text for each in model.requests[-1].history if "Log " in each.text]
    assert sum(map(len, quoted)) <= recent.MAX_CHARACTERS
    assert "Log 4" in quoted[-1]
    assert quoted[-1].endswith(recent.CUT)


async def test_a_message_still_on_its_way_into_the_index_is_waited_for(
    model, dana, lee, monkeypatch
):
    put, began = Index.put_messages, asyncio.Event()

    async def slowly(*arguments):
        began.set()
        await asyncio.sleep(0.15)
        await put(*arguments)

    monkeypatch.setattr(Index, "put_messages", slowly)
    saying = asyncio.create_task(lee.says("Shall we ship on Friday?"))
    await began.wait()
    await dana.says(ASK)
    await saying
    assert "ship on Friday" in sent(model)


async def test_a_message_deleted_while_the_bot_was_down_is_not_quoted(
    office, slack, model, dana, lee
):
    secret = (await lee.says("The password is swordfish")).messages[0]
    await office.stop()
    slack.remove_message(secret)
    slack.hold("conversations.history")  # so no sweep finds out
    await office.start()
    await dana.says("@Grok are you back?")
    await lee.says("Shall we ship on Friday?")
    await dana.says(ASK)
    assert "ship on Friday" in sent(model)
    assert "swordfish" not in sent(model)


@pytest.fixture(params=["edit", "delete", "forget me", "forget its thread"])
def take_back(request, slack, lee, admin):
    async def take_back(message):
        if request.param == "edit":
            await slack.edit(message, "The password is in the vault")
        elif request.param == "delete":
            await slack.delete(message)
        elif request.param == "forget me":
            await lee.clicks("Erase", on=await lee.runs("/grok forget me"))
        else:
            link = f"https://x.slack.com/archives/{message.conversation}/p"
            order = await admin.runs(f"/grok forget {link}{message.ts.replace('.', '')}")
            await admin.clicks("Erase", on=order)

    take_back.is_edit = request.param == "edit"
    return take_back


async def test_the_transcripts_copy_follows_the_message(model, dana, lee, take_back):
    secret = (await lee.says("The password is swordfish")).messages[0]
    await dana.says("Shall we ship on Friday?")
    thread = await dana.says(ASK)
    assert "swordfish" in sent(model)
    await take_back(secret)
    for where in (thread, None):
        await dana.says(ASK, to=where)
        assert "swordfish" not in sent(model)
        assert "ship on Friday" in sent(model)
        assert ("in the vault" in sent(model)) == take_back.is_edit


@pytest.mark.parametrize("take_back", ["edit", "delete"], indirect=True)
async def test_so_does_a_copy_that_was_read_but_not_yet_saved(
    model, dana, lee, take_back, monkeypatch
):
    secret = (await lee.says("The password is swordfish")).messages[0]
    latest, read, changed = Index.latest, asyncio.Event(), asyncio.Event()

    async def held(*arguments):
        found = await latest(*arguments)
        read.set()
        await changed.wait()
        return found

    monkeypatch.setattr(Index, "latest", held)
    thread = await dana.says(ASK, wait=False)
    await read.wait()
    await take_back(secret)
    changed.set()
    await dana.says("@Grok and now?", to=thread)
    assert "swordfish" not in sent(model)


async def test_a_forward_is_left_out_as_it_may_hold_internal_data(model, dana, lee):
    forward = {
        "is_share": True,
        "is_msg_unfurl": True,
        "author_name": "Grok",
        "text": "Sales\nfell",
    }
    await lee.says("Look at this", attachments=[forward])
    await dana.says(ASK)
    assert f"Look at this\n{recent.FORWARD}" in sent(model)
    assert "fell" not in sent(model)


async def test_a_guest_gets_it_without_names_from_the_wider_workspace(
    office, model, lee, elsewhere
):
    await lee.says(f"Ask in <#{elsewhere.id}>")
    await lee.says("<!here> shall we ship #809 on Friday?")
    await office.user("gil", guest=True).says(ASK)
    assert "ship #809 on Friday" in sent(model)
    assert "Ask in" not in sent(model)


async def test_excluding_the_channel_takes_its_words_out_of_threads(office, model, dana, lee):
    await lee.says("Shall we ship on Friday?")
    thread = await dana.says(ASK)
    assert "Friday" in sent(model)
    office.configure(knowledge={"slack": {"exclude": ["#general"]}})
    await Indexed(office).becomes()
    await dana.says(ASK, to=thread)
    assert "Friday" not in sent(model)


@pytest.mark.parametrize("take_back", ["edit", "delete"], indirect=True)
async def test_a_changed_reply_gives_other_threads_no_work(office, model, dana, lee, take_back):
    earlier = await lee.says("Lunch?")
    reply = (await lee.says("The password is swordfish", to=earlier)).last
    model.responder = lambda _: [gate, Say("Noted.")]
    gate, db = Gate(), office.bot.services.db
    later = await dana.says(ASK, wait=False)
    await gate.reached()
    await take_back(reply)
    gate.release()
    await office.settled()
    sql = "select count(*) from requests where key like ?"
    assert await db.read(lambda: db.value(sql, f"edit:%:{later.ts}")) == 0
