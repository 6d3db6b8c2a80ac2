"""What keeps a turn fast. The timing itself is in bench/speed."""

import asyncio
import threading

import pytest

from grokdesk.db.database import MAX_AHEAD, high_priority
from grokdesk.db.location import open_database
from grokdesk.errors import ChatUnavailable
from grokdesk.records import Request, ThreadRef
from grokdesk.runtime.queue import Journal
from grokdesk.slack.cache import CACHE_SECONDS, RENEW_SECONDS, RefreshingCache
from grokdesk.testing.xai import Say


@pytest.fixture
def dana(office):
    office.model.responder = lambda seen: [Say("Noted.")]
    return office.user("dana")


async def test_every_request_begins_as_the_one_before_so_that_xai_can_cache_it(office, dana):
    office.configure(model={"store": False})
    thread = await dana.says("@Grok one")
    await dana.says("@Grok two", thread)
    await dana.says("@Grok three", thread)
    await office.restart()
    await office.user("omar", tz="Asia/Tokyo").says("@Grok elsewhere")

    first, second, third, elsewhere = (seen.proto for seen in office.model.requests)
    assert first.tools
    assert first.tools == second.tools == third.tools == elsewhere.tools
    assert elsewhere.messages[0] == first.messages[0]
    for earlier, later in (first, second), (second, third):
        assert later.messages[: len(earlier.messages)] == earlier.messages[:]


async def test_with_warm_caches_a_new_thread_asks_slack_nothing_before_the_model(office, dana):
    await dana.says("@Grok one")
    office.slack.calls.clear()
    before = []
    office.model.responder = lambda seen: before.extend(office.slack.calls) or [Say("Noted.")]

    assert (await dana.says("@Grok two")).answers == ["Noted."]
    assert {call.method for call in before} <= {"agents.sessions.setStatus"}  # nothing waits for it


async def test_with_cold_caches_the_asker_and_the_channel_are_looked_up_at_once(office, slack):
    while await office.bot.services.directory.people_list.fill_page():
        pass
    dana = office.user("dana")  # after the fill, so that only Slack knows her
    person, channel = slack.hold("users.info"), slack.hold("conversations.info")
    await dana.says("@Grok one", wait=False)
    await asyncio.wait_for(asyncio.gather(person.reached(), channel.reached()), 10)


async def test_a_follow_up_reads_on_from_the_last_question_that_could_read_its_thread(office, dana):
    thread = await dana.says("@Grok one")
    await dana.says("@Grok two", thread)
    two = thread.messages[2]
    await dana.says("an aside", thread)
    office.slack.fail("conversations.replies", "missing_scope")
    await dana.says("@Grok three", thread)
    await dana.says("@Grok four", thread)

    reads = [call for call in office.slack.calls if call.method == "conversations.replies"]
    assert [call.arguments["oldest"] for call in reads] == [thread.ts, two.ts, two.ts]
    assert ["an aside" in seen.text for seen in office.model.requests] == [*[False] * 3, True]


async def test_an_urgent_transaction_overtakes_a_crowd_of_others(tmp_path):
    async with open_database(str(tmp_path / "grokdesk.db")) as db:
        go = threading.Event()

        def count():
            go.wait()
            return db.value("select count(*) from requests")

        crowd = asyncio.gather(*(db.run(count) for _ in range(20)))
        asyncio.get_running_loop().call_soon(asyncio.get_running_loop().call_soon, go.set)
        with high_priority():
            await asyncio.create_task(Journal(db).add(Request("key", "U1", ThreadRef(""))))
        assert (await crowd).count(0) == MAX_AHEAD


class Source:
    """Each look-up waits until the test gives its answer."""

    def __init__(self):
        self.now = 0
        self.asked = asyncio.Queue()
        self.cache = RefreshingCache(self._look_up, lambda: self.now)

    async def _look_up(self):
        self.asked.put_nowait(answer := asyncio.Future())
        return await answer

    async def get(self, answer, **how):
        getting = asyncio.create_task(self.cache.get(**how))
        (await self.asked.get()).set_result(answer)
        return await getting


async def test_a_look_up_in_use_is_renewed_unnoticed_and_never_outlives_its_minute():
    source = Source()
    assert await source.get("first") == "first"
    source.now = RENEW_SECONDS
    assert await source.cache.get() == "first"
    (await source.asked.get()).set_result("renewed")
    source.now = CACHE_SECONDS
    assert await source.cache.get() == "renewed"

    source.now += CACHE_SECONDS - 1
    assert await source.cache.get() == "renewed"
    (await source.asked.get()).set_exception(ChatUnavailable("down"))
    source.now += 1
    with pytest.raises(ChatUnavailable):
        await source.cache.get()


async def test_a_slow_look_up_does_not_replace_a_fresher_one():
    source = Source()
    slow = asyncio.create_task(source.cache.get())
    late = await source.asked.get()
    assert await source.get("demoted", fresh=True) == "demoted"
    late.set_result("admin")
    await slow
    assert await source.cache.get() == "demoted"


async def test_a_look_up_that_waited_for_quota_is_not_stale_when_it_arrives():
    source = Source()
    getting = asyncio.create_task(source.cache.get())
    answer = await source.asked.get()
    source.now = CACHE_SECONDS + 2
    answer.set_result("late")
    await getting
    assert await asyncio.wait_for(source.cache.get(), 10) == "late"


@pytest.mark.sqlite
async def test_a_reservation_is_on_disk_before_its_request_is_sent(office, model, dana):
    db, modes = office.bot.services.db, []
    db.guards.append(lambda: modes.append(db.value("pragma synchronous")))
    await dana.says("@Grok one")
    assert len(model.requests) == 1
    assert set(modes) == {2}  # FULL: every commit waits for the disk
