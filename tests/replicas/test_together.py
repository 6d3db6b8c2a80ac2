"""Two healthy replicas on one database."""

import asyncio
import itertools
import math
import time

import pytest

from grokdesk.db.location import open_database
from grokdesk.records import NothingToStop, ThreadRef
from grokdesk.runtime.queue import Journal
from grokdesk.testing.xai import Gate, Say
from tests.stored import query
from tests.table_jobs.test_in_slack import Grok, firms, number_of, said

pytestmark = pytest.mark.postgres

DAY = 86_400


async def test_a_thread_keeps_its_order_and_leaves_no_job(office, model, dana, pair):
    model.will(gate := Gate(), Say("0"))
    model.responder = lambda seen: [Say(seen.history[-1].text[-1])]
    thread = await dana.says("@Grok question 0", wait=False)
    await gate.reached()
    for number, replica in zip(range(1, 7), itertools.cycle(pair)):
        replica.receives()
        await dana.says(f"@Grok question {number}", thread, wait=False)
    taken = query(office.database, "select replica is not null from queue order by id")
    assert taken == [True] + [False] * 6
    assert len(model.requests) == 1

    gate.release()
    await office.settled()
    assert thread.answers == list("0123456")
    assert query(office.database, "select id from queue") == []


async def test_a_click_on_each_replica_makes_one_post(office, model, dana, team, pair):
    model.will_call("send_team_message", channel="#team", message="hello")
    model.will_say("Posted.")
    thread = await dana.says("@Grok tell the team")
    (card,) = thread.cards
    approve, clicks = card.button("Approve"), []
    for replica in pair:
        replica.receives()
        clicks.append(asyncio.create_task(dana.clicks(approve, on=card)))
        await asyncio.sleep(0)
    await asyncio.gather(*clicks)
    assert (len(team.messages), thread.answers) == (1, ["Posted."])


async def test_what_one_replica_has_reserved_counts_on_the_other(office, slack, model, dana, pair):
    model.will(gate := Gate(), Say("Done."), usd=0.5)
    first = await dana.says("@Grok hello", wait=False)
    await gate.reached()
    office.configure(limits={"usd_per_day": 0.5})
    await pair[1].bot.services.manifest_file.storage.sync()

    pair[1].receives()
    second = await dana.says("@Grok hello", wait=False)
    await slack.until(lambda: slack.status(office.general, second.ts) != "active")  # it waits
    gate.release()
    await office.settled()
    assert "Ask an admin for more" in second.last.buttons
    assert (first.answers, len(model.requests)) == (["Done."], 1)


async def test_a_schedule_runs_once(office, model, dana, team, pair):
    model.will_call("create_schedule", task="Tell the news", channel="#team", cron="0 9 * * *")
    model.responder = lambda _: [Say("News.")]
    thread = await dana.says("@Grok schedule this")
    await dana.clicks("Approve", on=thread.cards[0])
    assert team.messages == []

    (due_at,) = query(
        office.database, "select due_at from requests where body like '%schedule_due%'"
    )
    office.seconds_ahead = due_at - time.time()
    for replica in pair:
        replica.bot.queue.check_clock()
    await office.settled()
    assert [message.markdown for message in team.messages] == ["News."]


async def test_a_job_moves_at_a_clean_stop_and_runs_each_row_once(office, slack, dana, pair):
    office.configure(batch={"live_rows": 3, "pause_seconds": 0.01, "poll_seconds": 0.02})
    await pair[1].bot.services.manifest_file.storage.sync()
    office.model.responder = grok = Grok()
    thread = await dana.says("@Grok please add the size", files=firms(6))
    office.model.batches.hold(lambda seen: number_of(seen) == 6)
    pair[1].receives()
    await dana.clicks("Approve", on=thread.cards[0], wait=False)
    await slack.until(lambda: "5 of 6 rows done" in said(thread.replies), 20)

    pair[0].receives()
    await pair[1].stop()
    office.model.batches.release()
    await office.settled()
    assert (sorted(grok.rows), len(thread.files)) == ([1, 2, 3, 4, 5, 6], 1)


@pytest.mark.parametrize("how", ["a colleague's stop", "delete", "forget"])
async def test_an_order_to_one_replica_cancels_the_rpc_on_the_other(
    office, slack, model, dana, lee, pair, how
):
    model.will(Say("Lens "), gate := Gate(), Say("won."))
    thread = await dana.says("@Grok who won?", wait=False)
    await gate.reached()

    pair[1].receives()
    if how == "delete":
        await slack.delete(thread.messages[0])
    elif how == "forget":
        await slack.command(dana.user, office.general, "forget me")
        (question,) = await slack.until(lambda: dana.whispers)
        await dana.clicks("Erase", on=question, wait=False)
    else:
        await slack.press_stop(lee.user, thread.conversation, thread.ts)
    await gate.cancelled()
    await office.settled()
    assert "won." not in "".join(thread.answers)
    assert slack.open_streams == {}


async def test_a_command_taken_by_another_replica_is_answered_privately(office, slack, dana, pair):
    await pair[1].bot.queue.close(0)  # it still receives
    pair[1].receives()
    secluded = slack.add_channel("secluded", has_bot=False)
    assert await dana.runs("/grok help")
    await dana.runs("/grok help", secluded)
    assert (len(dana.dm.messages), office.general.messages, secluded.messages) == (1, [], [])


async def test_requests_journaled_by_a_command_run_and_a_later_one_blocks_nothing(office, dana):
    await office.stop()
    place = ThreadRef(office.general.id, "1.1")
    later = NothingToStop("later", dana.id, place, turn="t", due_at=office.now() + DAY)
    async with open_database(office.database) as db:
        await Journal(db).add(later)
        await Journal(db).add(NothingToStop("now", dana.id, place, turn="t"))
    pending = "select key from requests where body is not null"

    await office.start()
    await office.settled()
    assert query(office.database, pending) == ["later"]
    await office.travel_to(later.due_at)
    assert query(office.database, pending) == []


@pytest.mark.parametrize(
    ("meanwhile", "is_first"),
    [
        ("select 1", True),
        ("update queue set epoch = 1", False),
        ("update requests set ending = '{}'", False),
        ("insert into queue (key, lane, due_at) select 'edit', lane, 0 from queue", False),
    ],
)
async def test_only_an_untouched_request_counts_as_a_first_attempt(
    office, dana, meanwhile, is_first
):
    queue, seen = office.bot.queue, []

    async def note(request):
        seen.append(request.is_first_attempt)

    queue.handlers[NothingToStop] = note
    await office.settled()
    queue._paused_until = math.inf
    place = ThreadRef(office.general.id, "1.1")
    await queue.submit(NothingToStop("t", dana.id, place, turn="t", is_first_attempt=True))
    query(office.database, meanwhile)
    queue._paused_until = 0
    await office.settled()
    assert seen == [is_first]
