"""Erasure goes in steps, which lock one thread each and survive a crash."""

import asyncio
from functools import partial

import pytest

from grokdesk.agent.tables import TURNS_AT_ONCE
from grokdesk.db.database import encode
from grokdesk.privacy.erasure import Eraser, Scope
from grokdesk.records import Item, Request, ThreadRef
from tests.stored import everything_in, query

ORDER = Request("order", "U0", ThreadRef(""))


def add_turns(db, user, place, count):
    for turn in (f"{user}{place}/{number}" for number in range(count)):
        own = {"key": turn, "turn": turn, "place": place}
        db.defer_insert("requests", **own, user_id=user, created_at=2e9)
        body = encode(Item("assistant", f"<for {user}>"))
        db.defer_insert("items", **own, request=turn, author="", role="assistant", body=body)


@pytest.mark.usefixtures("without_retention")
async def test_only_the_order_runs_alone_and_a_long_thread_takes_several_steps(office):
    db = office.bot.services.db
    await db.run(partial(add_turns, db, "U1", "C1:0", 3 * TURNS_AT_ONCE + 1))
    for user in ("U1", "U2"):
        for number in range(1, 11):
            await db.run(partial(add_turns, db, user, f"C1:{number}", 2))
    await office.settled()
    before = db.counts.copy()
    await Eraser(db).erase(ORDER, Scope("U1"), by_admin=False)
    used = db.counts - before
    assert used["exclusive"] == 1
    assert used["transactions"] > 4 + 10
    assert query(db.url, "select count(*) from items") == [20]
    assert query(db.url, "select distinct user_id from requests where forgotten > 0") == ["U1"]
    assert await db.scrub()
    assert b"<for U1>" not in everything_in(db.url)


async def test_an_order_holds_for_the_model_at_once_and_is_finished_after_a_restart(
    office, model, dana, lee
):
    model.will_say("Noted.")
    shared = await dana.says("@Grok zebracorns are real")
    model.will_say("Noted.")
    await dana.says("@Grok so are jackalopes")
    await Eraser(office.bot.services.db).start(ORDER, Scope(dana.id), by_admin=False)

    for person, words in ((lee, "okapis"), (dana, "quaggas")):
        model.will_say("Yes.")
        await person.says(f"@Grok and {words}?", shared)
        assert words in str(model.requests[-1].history)
        assert "zebracorns" not in str(model.requests[-1].history)
    assert b"jackalopes" in everything_in(office.database)

    await office.restart()
    db = office.bot.services.db
    async with asyncio.timeout(10):
        while await db.read(lambda: db.value("select 1 from erasures")):
            pass
    assert await db.scrub()
    stored = everything_in(office.database)
    assert [word in stored for word in (b"zebra", b"jackal", b"quaggas")] == [False, False, True]


@pytest.mark.sqlite
async def test_a_reader_does_not_wait_for_the_writer_and_cannot_write(office):
    db, loop = office.bot.services.db, asyncio.get_running_loop()
    count = partial(db.value, "select count(*) from marked")

    def write_and_wait_for_a_reader():
        db.insert("marked", id="1")
        return asyncio.run_coroutine_threadsafe(db.read(count), loop).result(10)

    assert await db.run(write_and_wait_for_a_reader) == 0
    assert await db.read(count) == 1
    with pytest.raises(Exception, match="readonly"):
        await db.read(partial(db.insert, "marked", id="2"))


async def test_forgetting_redraws_the_home_tab(slack, model, dana):
    model.will_call("send_team_message", channel="#general", message="hello")
    await dana.says("@Grok tell them")
    await slack.open_home(dana.user)
    await dana.settled()
    assert "Post this in #general?" in str(slack.homes[dana.id].blocks)
    await dana.clicks("Erase", on=await dana.runs("/grok forget me"))
    assert "Post this in #general?" not in str(slack.homes[dana.id].blocks)
