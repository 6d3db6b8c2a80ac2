"""A replica that dies, freezes or loses its database."""

import asyncio
import math
import signal
import socket

import pytest

from bench.faults.fleet import Fleet
from bench.faults.server import throw_away_server
from grokdesk import action
from grokdesk.errors import ChatUnavailable, StoreUnavailable
from grokdesk.records import Question
from grokdesk.runtime.queue import Journal
from grokdesk.runtime.replicas import queue, worker
from grokdesk.runtime.replicas.fence import current_hold
from grokdesk.slack.pacing import START, STATUS
from grokdesk.testing.xai import Call, Gate, Say
from tests.stored import query

pytestmark = pytest.mark.postgres

PROMISED_SECONDS = 15
POST = Call("send_team_message", {"channel": "#team", "message": "hello"})
WORKERS = "select id from replicas order by id"


async def until(condition):
    async with asyncio.timeout(PROMISED_SECONDS):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_a_turn_is_taken_over_in_time_and_its_old_replica_adds_nothing(
    office, slack, model, dana, team, blow
):
    office.configure(actions={"send_team_message": {"approval": "none"}})
    await office.stop()
    async with Fleet(office) as fleet:
        process = await fleet.start()
        model.will(gate := Gate(), Say("Stale."), POST)
        model.will_say("Fresh.")
        thread = await dana.says("@Grok hello", wait=False)
        await gate.reached()
        await office.start()

        process.send_signal(blow)
        gate.release()  # so a frozen one wakes to a whole answer
        await slack.until(lambda: thread.answers, PROMISED_SECONDS)
        await office.settled()

        if blow == signal.SIGSTOP:
            await office.stop()
            process.send_signal(signal.SIGCONT)
            await until(lambda: query(office.database, WORKERS))
            model.will_say("Back.")
            again = await dana.says("@Grok hello", wait=False)
            await slack.until(lambda: again.answers == ["Back."])
            assert await fleet.drain(process) == 0
    assert (thread.answers, len(thread.replies), team.messages) == (["Fresh."], 1, [])
    assert (
        office.database.split(":")[2].split("@")[0] not in (office.folder / "bot.log").read_text()
    )


async def test_a_replica_frozen_in_mid_post_takes_its_late_copy_back(
    office, slack, model, dana, team
):
    team.members.add(slack.bot.id)
    office.configure(actions={"send_team_message": {"approval": "none"}})
    await office.stop()
    async with Fleet(office) as fleet:
        process = await fleet.start()
        model.will(POST)
        model.will_say("Posted.")
        gate = slack.hold("chat.postMessage")
        await dana.says("@Grok post it", wait=False)
        await gate.reached()
        await office.start()
        process.send_signal(signal.SIGSTOP)
        await until(lambda: sum(call.method == "chat.postMessage" for call in slack.calls) == 2)
        gate.release()
        await slack.until(lambda: len(team.messages) == 2)
        await office.settled()

        process.send_signal(signal.SIGCONT)
        await slack.until(lambda: len(team.messages) == 1)

    (recorded,) = query(office.database, f"select ts from posts where place like '{team.id}%'")
    assert [message.ts for message in team.messages] == [recorded]


@pytest.mark.parametrize("method", [STATUS, START])
async def test_a_frozen_replica_takes_back_its_late_status_or_stream(
    office, slack, model, dana, method
):
    await office.stop()
    async with Fleet(office) as fleet:
        process = await fleet.start()
        model.will(*([Say("Stale words. " * 20)] if method == START else []), Gate())
        model.will_say("Fresh.")
        gate = slack.hold(method, once=True)
        thread = await dana.says("@Grok hello", wait=False)
        await gate.reached()
        await office.start()
        process.send_signal(signal.SIGSTOP)
        await slack.until(lambda: thread.answers == ["Fresh."], PROMISED_SECONDS)
        await office.settled()

        def is_working():
            status = slack.status(thread.conversation, thread.messages[0].ts)
            return status == "processing" or len(thread.replies) > 1

        gate.release()
        await slack.until(is_working)
        process.send_signal(signal.SIGCONT)
        await slack.until(lambda: not is_working())
    assert thread.answers == ["Fresh."]


async def test_a_fenced_action_neither_ends_its_call_nor_finishes_the_job(office, model, dana):
    db, passed = office.bot.services.db, []

    @action(idempotent=True)
    async def ring_bell() -> str:
        """Ring the bell."""
        if not passed:
            passed.append("first")
            query(office.database, "update queue set epoch = epoch + 1")
        await asyncio.shield(asyncio.create_task(Journal(db).pending()))
        passed.append("store")
        return "rung"

    office.install(ring_bell, approval="none")
    model.will_call("ring_bell")
    model.will_say("Done.")
    thread = await dana.says("@Grok ring")

    assert passed == ["first", "store"]
    assert query(office.database, "select outcome from calls") == ["done"]
    assert thread.answers == ["Done."]


async def test_after_a_database_restart_nobody_is_taken_for_dead(office, model, dana, monkeypatch):
    monkeypatch.setattr(worker, "STALLED_SECONDS", 4)
    monkeypatch.setattr(queue, "POLL_SECONDS", 0.05)
    with throw_away_server() as server:
        office.database = f"{server.url}/postgres"
        await office.restart()
        model.will(gate := Gate(), Say("Once."))
        thread = await dana.says("@Grok hello", wait=False)
        await gate.reached()
        query(office.database, "insert into replicas values ('slow', now())")  # slow to return
        workers = query(office.database, WORKERS)

        await asyncio.to_thread(server.crash)
        await asyncio.sleep(worker.STALLED_SECONDS)  # the outage, after which every beat is stale
        await asyncio.to_thread(server.start)
        beating = "select beat_at from replicas where beat_at > pg_postmaster_start_time()"
        await until(lambda: query(office.database, beating))
        (first,) = query(office.database, beating)
        await until(lambda: query(office.database, beating) != [first])
        assert query(office.database, WORKERS) == workers

        gate.release()
        await office.settled()
        assert (thread.answers, len(model.requests)) == (["Once."], 1)
        await office.stop()


async def test_a_replica_that_cannot_reach_slack_leaves_its_work_to_another(
    slack, model, dana, pair
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        pair[0].bot.services.chat.api.client.base_url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        model.will_say("Here.")
        thread = await dana.says("@Grok hello", wait=False)
        await slack.until(lambda: thread.answers == ["Here."], PROMISED_SECONDS)


async def test_a_replica_that_cannot_reach_the_store_loses_its_work(slack, model, dana, pair):
    def refuse():
        raise StoreUnavailable("too many connections")

    pair[1].bot.queue._paused_until = math.inf
    model.will(gate := Gate())
    model.will_say("Here.")
    thread = await dana.says("@Grok hello", wait=False)
    await gate.reached()
    pair[1].bot.queue._paused_until = 0
    (guards := pair[0].bot.services.db.guards).append(refuse)
    await slack.until(lambda: thread.answers == ["Here."], PROMISED_SECONDS)
    guards.remove(refuse)


async def test_a_request_that_keeps_coming_back_is_held_for_longer(office, dana, monkeypatch):
    pauses, sleep = [], asyncio.sleep

    async def hurried(seconds):
        if current_hold.get():
            pauses.append(seconds)
        await sleep(min(seconds, 0.01))

    async def meet_an_outage(request):
        if len(pauses) < 7:
            raise ChatUnavailable("down")

    monkeypatch.setattr(asyncio, "sleep", hurried)
    monkeypatch.setattr(queue, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(queue, "GIVE_UP_SECONDS", 0)
    office.bot.queue.handlers[Question] = meet_an_outage
    await dana.says("@Grok hello")
    assert pauses == [0, 1, 3, 7, 15, 30, 30]
