"""Two replicas' transactions on one turn. The first is held uncommitted until the second waits."""

import asyncio
import inspect
import threading
from dataclasses import replace

import pytest

from grokdesk.agent.admission import Backlog
from grokdesk.agent.canceller import STOPPED
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import SeenMessages
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import WITHDRAWN, Turns, Within
from grokdesk.config import Limits
from grokdesk.db.location import open_database
from grokdesk.records import (
    CallState,
    CloseCards,
    Item,
    Outcome,
    Question,
    ThreadRef,
    TooBusy,
    ToolCall,
    Usage,
)
from grokdesk.runtime.queue import finish_request
from tests.stored import query

pytestmark = pytest.mark.postgres

PLACE = ThreadRef("C1", "1.0")
QUESTION = Question("q", "U1", PLACE, "q", text="hello", ts="1.0")
ORDER = CloseCards("order", "U1", ThreadRef("C1"))  # said outside the thread
CALLS = ToolCall("a", "post", "{}"), ToolCall("b", "post", "{}")
ANSWER = Item("assistant", "secret", calls=CALLS, response_id="r1", blob="reasoning")


@pytest.fixture
async def dbs(postgres_url):
    async with open_database(postgres_url) as one, open_database(postgres_url) as other:
        yield one, other


@pytest.fixture
async def sent(dbs):
    """The input of a turn that has read a message, and is waiting for the model."""
    await Backlog(dbs[0]).add(QUESTION, Limits())
    items = [Item("user", "earlier", messages=("C1:0.5",)), Item("user", "hello")]
    await Turns(dbs[0]).record_question(QUESTION, items)
    return await Transcript(dbs[0]).pending_input(PLACE, "")


async def race(db, first, second):
    """Commit `first` only once `second`, on another replica, has had to wait for it."""
    written, release = threading.Event(), threading.Event()

    def hold():
        first()
        db.value("select 1")  # sends what was deferred
        written.set()
        release.wait(2)

    held = asyncio.create_task(db.run(hold, [PLACE]))
    assert await asyncio.to_thread(written.wait, 10)
    racer = asyncio.create_task(second)
    while not await asyncio.to_thread(query, db.url, "select 1 from pg_locks where not granted"):
        assert not racer.done(), "it did not wait"
    release.set()
    await held
    return await racer


def step(method, *arguments, **changes):
    """A repository's method, to run inside another transaction."""
    return lambda: inspect.unwrap(method)(method.__self__, *arguments, **changes)


def stop(db, ending=STOPPED):
    return Turns(db).end_chosen(ORDER, ending, lambda work: True, Within("U1"))


@pytest.mark.parametrize("limit", ["max_backlog", "max_backlog_per_user"])
async def test_questions_on_both_replicas_keep_to_the_bound(dbs, limit):
    asked = [Question(f"q{n}", "U1", ThreadRef("C1", f"{n}.0"), f"q{n}") for n in range(40)]
    entries = await asyncio.gather(
        *(Backlog(dbs[n % 2]).add(each, Limits(**{limit: 5})) for n, each in enumerate(asked))
    )
    kinds = [type(entry.request()) for entry in entries]
    assert (kinds.count(Question), kinds.count(TooBusy)) == (5, 35)
    assert query(dbs[0].url, "select count(*) from requests where key = turn") == [5]


async def test_a_fuller_twin_replaces_a_copy_that_is_not_yet_committed(dbs):
    bare = step(Backlog(dbs[0]).add_message, QUESTION, frozenset(), Limits(), is_edit=False)
    whole = Backlog(dbs[1]).add_message(QUESTION, frozenset({"files"}), Limits(), is_edit=False)
    entry = await race(dbs[0], bare, whole)
    assert entry.request().replaces == "q"
    assert (await Turns(dbs[0]).state(QUESTION)).ending == WITHDRAWN


async def test_a_stop_withdraws_the_calls_that_are_being_saved(dbs, sent):
    save = step(Turns(dbs[0]).save_answer, QUESTION, sent, ANSWER, Usage())
    assert await race(dbs[0], save, stop(dbs[1])) == {"q"}
    assert [call.outcome for call in await Calls(dbs[0]).of_turn("q")] == [Outcome.WITHDRAWN] * 2


async def test_an_answer_that_comes_behind_a_withdrawal_is_not_kept(dbs, sent):
    withdraw = step(Turns(dbs[0]).end, QUESTION, WITHDRAWN)
    save = Turns(dbs[1]).save_answer(QUESTION, sent, ANSWER, Usage(response_id="r1"))
    assert (await race(dbs[0], withdraw, save)).ending == WITHDRAWN
    assert query(dbs[0].url, "select key from items union select id from calls") == []
    assert query(dbs[0].url, "select condemned from responses") == [1]


async def test_a_deletion_reaches_the_response_that_is_being_saved(dbs, sent):
    save = step(Turns(dbs[0]).save_answer, QUESTION, sent, ANSWER, Usage(response_id="r1"))
    await race(dbs[0], save, SeenMessages(dbs[1]).remove_message("C1:0.5"))
    pending = await Transcript(dbs[0]).pending_input(PLACE, "")
    assert pending.previous_response_id == ""
    assert not any(item.blob or item.text == "earlier" for item in pending.items)
    assert query(dbs[0].url, "select condemned from responses") == [1]


async def test_a_card_that_expires_as_its_sibling_is_decided_resumes_the_turn(dbs, sent):
    calls = Calls(dbs[0])
    state = await Turns(dbs[0]).save_answer(QUESTION, sent, ANSWER, Usage())
    one, other = [await calls.move(call, CallState.AWAITING) for call in state.calls]
    decide = step(calls.move, one, CallState.DECIDED, decided_by="U1")
    await race(dbs[0], decide, Calls(dbs[1]).expire(other, "Too late."))
    assert (await calls.get(other.id)).request == f"resume:{other.id}"


async def test_an_edit_does_not_revive_a_question_that_is_finishing(dbs, sent):
    edit = Backlog(dbs[1]).add_edit(replace(QUESTION, text="goodbye"), "2.0")

    def finish():
        finish_request(dbs[0], "q")

    await race(dbs[0], finish, edit)
    assert query(dbs[0].url, "select body from requests where key = 'q'") == [None]
