"""A second process, a full disk and SIGTERM, on the real process."""

import resource
import sys

import pytest

from bench.faults.fleet import Fleet
from grokdesk.db.location import open_database
from grokdesk.errors import SetupError
from grokdesk.runtime.queue import Journal
from grokdesk.testing.office import Office
from grokdesk.testing.xai import Gate, Say


@pytest.fixture
async def office(tmp_path):
    """With no bot in it yet."""
    async with Office(tmp_path) as office:
        yield office


@pytest.fixture
async def fleet(office):
    async with Fleet(office) as fleet:
        yield fleet


@pytest.mark.slow
@pytest.mark.sqlite
async def test_a_second_bot_is_refused_by_any_name_until_the_first_is_killed(office, fleet):
    first = await fleet.start()
    alias = office.folder / "alias.db"
    alias.symlink_to("grokdesk.db")
    office.variables["GROKDESK_DATABASE"] = str(alias)

    with pytest.raises(SetupError, match=r"already running on .*grokdesk\.db\. Stop it first"):
        await office.start()
    async with open_database(str(alias)) as db:  # as the other commands do
        assert await Journal(db).pending() == []

    await fleet.kill(first)
    await office.start()
    assert office.slack.connected


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process with prlimit")
@pytest.mark.slow
async def test_a_full_disk_acknowledges_nothing_and_needs_no_restart(office, fleet, dana):
    slack, bot = office.slack, await fleet.start()
    office.model.will_say("Once.")
    room = resource.prlimit(bot.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, (0, room[1]))
    message = slack.add_message(dana.user, dana.dm, "Are you there?")
    event = {"channel": dana.dm.id, "channel_type": "im"} | message.to_json()
    payload = {"type": "event_callback", "team_id": slack.team_id, "event": event}

    assert await slack.deliver("events_api", payload, timeout=1) is None
    assert office.model.requests == []

    resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, room)
    for retry in 1, 2:
        assert await slack.deliver("events_api", payload, retry=retry) == {}
    await slack.until(lambda: len(dana.dm.messages) > 1)
    assert await fleet.drain(bot) == 0
    assert [reply.markdown for reply in dana.dm.messages[1:]] == ["Once."]
    assert "StoreUnavailable" in (office.folder / "bot.log").read_text()


@pytest.mark.slow
async def test_sigterm_finishes_what_runs_and_leaves_the_rest_for_the_next_start(
    office, fleet, dana
):
    slack, gate, bot = office.slack, Gate(), await fleet.start()
    office.model.will(gate, Say("First."))
    office.model.will_say("Second.")
    thread = await dana.says("@Grok one", wait=False)
    await dana.says("@Grok two", thread, wait=False)
    await gate.reached()

    bot.terminate()
    await slack.until(lambda: not slack.connected)
    assert await slack.deliver(*slack.deliveries[0], retry=1, timeout=0.2) is None
    gate.release()
    assert await fleet.ended(bot) == 0
    assert thread.answers == ["First."]

    await office.start()
    await office.settled()
    assert thread.answers == ["First.", "Second."]
