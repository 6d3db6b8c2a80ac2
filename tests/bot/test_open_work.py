"""A stop, an edit or a deletion costs what it touches, whatever else is waiting."""

import pytest

from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import ROWS_AT_ONCE
from grokdesk.records import Item, Request, ThreadRef
from tests.stored import query


async def test_a_stop_reads_nobody_elses_cards(office, model, dana, team):
    query(
        office.database,
        """insert into calls (id, user_id, place, turn, request, state, body)
            values ('c', 'UOTHER', 'COTHER:1.0', 't', 't', 'awaiting', 'cannot be decoded')""",
    )
    model.will_call("send_team_message", channel="#team", message="hello")
    thread = await dana.says("@Grok tell the team")
    (card,) = thread.cards
    await dana.says("@Grok stop")
    assert "Nothing was done" in card.text


@pytest.mark.usefixtures("without_retention")
async def test_changing_a_message_that_was_never_read_holds_up_nobody(office, slack, dana):
    (message,) = (await dana.says("lunch?")).messages
    counts = office.bot.services.db.counts
    before = counts.copy()
    await slack.edit(message, "dinner?")
    await slack.delete(message)
    await office.settled()
    assert counts["transactions"] > before["transactions"]
    assert counts["exclusive"] == before["exclusive"]


async def test_more_items_than_one_statement_takes_keep_their_order(office):
    transcript, place = Transcript(office.bot.services.db), ThreadRef("C1", "1.0")
    items = [Item("user", str(n), messages=(f"C1:{n}",)) for n in range(2 * ROWS_AT_ONCE + 1)]
    await transcript.add(Request("q", "U1", place, "q"), "thread", items)
    assert list((await transcript.pending_input(place, "")).items) == items
    assert query(office.database, "select count(*) from heard") == [len(items)]
