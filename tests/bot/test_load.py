"""More work than Slack's quotas or the manifest's limits allow."""

import asyncio

import pytest

from grokdesk import action
from grokdesk.slack import reply
from grokdesk.slack.origins import MentionOrigin
from grokdesk.slack.pacing import APPEND, START, STATUS, STOP
from grokdesk.testing.xai import Gate, Say, Search


@pytest.fixture(autouse=True)
def noted(model):
    model.responder = lambda _: [Say("Noted.")]


@pytest.fixture
def real_quotas(office, slack):
    office.configure(limits={"slack_quota_factor": 1})
    slack.enforce_quotas = True


@pytest.mark.slow
async def test_a_hundred_strangers_at_once_are_answered_with_no_refusal(
    office, slack, model, real_quotas
):
    gate = Gate()
    model.responder = lambda _: [Say("One "), gate, Say("two.")]
    people = [office.user(f"person{n}") for n in range(100)]
    channels = [slack.add_channel(f"room{n}") for n in range(20)]
    for channel in channels:
        channel.members.update(person.id for person in people)
    asking = (who.says("@Grok go", channels[n % 20], wait=False) for n, who in enumerate(people))
    threads = await asyncio.gather(*asking)
    await slack.until(lambda: len(slack.open_streams) == 20)
    gate.release()
    await asyncio.wait_for(office.settled(), 40)
    assert [thread.answers for thread in threads] == [["One two."]] * 100
    assert not slack.rate_limited
    assert not slack.open_streams
    assert "processing" not in slack.statuses.values()


async def test_without_quota_to_finish_them_no_stream_or_status_starts(
    office, slack, model, dana, real_quotas
):
    pacer = office.bot.services.chat.api.pacer
    assert await pacer.reserve("others", *[STOP] * 20, *[STATUS] * 50)
    assert (await dana.says("@Grok hello")).answers == ["Noted."]
    assert not {START, APPEND, STOP, STATUS} & {call.method for call in slack.calls}


@pytest.mark.needs("server_tools")
async def test_first_words_wait_for_neither_the_status_nor_a_task_line(
    slack, model, dana, monkeypatch
):
    monkeypatch.setattr(reply, "APPEND_SECONDS", 3600)
    monkeypatch.setattr(reply, "STATUS_SECONDS", 0)
    status = slack.hold(STATUS)
    model.will(Search("scores", during=(search := Gate())), Say("Found "), Gate())
    thread = await dana.says("@Grok scores?", wait=False)
    await status.reached()
    await slack.until(lambda: thread.replies)
    search.release()
    assert await slack.until(lambda: thread.answers) == ["Found "]


async def test_a_status_that_a_crash_left_is_cleared(office, slack, model, dana, monkeypatch):
    monkeypatch.setattr(reply, "STATUS_SECONDS", 0)
    model.will(gate := Gate())
    thread = await dana.says("@Grok think", wait=False)
    await gate.reached()
    await slack.until(lambda: slack.status(office.general, thread.ts) == "processing")
    monkeypatch.setattr(reply, "STATUS_SECONDS", 3600)
    slack.fail(START, "channel_type_not_supported", times=None)
    await office.restart()
    await office.settled()
    assert (thread.answers, slack.status(office.general, thread.ts)) == (["Noted."], "active")


async def test_waiting_for_quota_does_not_time_an_action_out(office, model, dana):
    pacer = office.bot.services.chat.api.pacer

    @action(read_only=True)
    async def look() -> str:
        """Look something up."""
        await pacer.back_off("files.info", "", 0.3)
        await pacer.wait("files.info")
        return "Seen."

    office.install(look, timeout_seconds=0.2)
    model.will_call("look")
    await dana.says("@Grok look")
    assert model.requests[-1].results == ["Seen."]


async def test_past_the_backlog_the_bot_says_once_that_it_is_busy(office, slack, model, dana, lee):
    office.configure(limits={"max_backlog": 3, "max_backlog_per_user": 2})
    gate = Gate()
    model.responder = lambda _: [gate, Say("Noted.")]
    threads = [await who.says("@Grok go", wait=False) for who in (dana, dana, dana, lee, lee)]
    await slack.until(lambda: dana.whispers and lee.whispers)
    gate.release()
    await office.settled()
    assert [bool(thread.replies) for thread in threads] == [True, True, False, True, False]
    assert ["busy" in whisper.text for whisper in dana.whispers + lee.whispers] == [True, True]
    assert len(model.requests) == 3
    assert (await dana.says("@Grok again")).answers == ["Noted."]


async def test_a_turn_that_waits_for_a_slot_can_be_stopped(office, slack, model, dana, lee):
    office.configure(limits={"max_concurrent_turns": 1, "max_backlog": 3})
    model.will(gate := Gate(), Say("First."))
    await dana.says("@Grok one", wait=False)
    await gate.reached()
    stopped = await lee.says("@Grok two", wait=False)
    retry_on_outage = await lee.says("@Grok three", wait=False)
    await lee.says("@Grok stop", to=stopped, wait=False)
    await slack.until(lambda: "Stopped." in stopped.last.text)
    assert len(model.requests) == 1
    gate.release()
    await office.settled()
    assert (retry_on_outage.answers, len(model.requests)) == (["Noted."], 2)


async def test_a_flood_of_commands_is_bounded_and_holds_nobody_up(office, slack, model, dana, lee):
    await lee.says("@Grok hello")
    office.configure(limits={"max_backlog_per_user": 2})
    look_up = slack.hold("conversations.open")
    for number in range(5):
        await slack.command(dana.user, office.general, f"question {number}")
    await slack.until(lambda: len(dana.whispers) == 3)
    thread = await lee.says("@Grok hello again", wait=False)
    await slack.until(lambda: thread.answers)
    look_up.release()
    await office.settled()
    assert ["busy" in whisper.text for whisper in dana.whispers] == [True] * 3 + [False] * 2
    assert sum("question" in message.text for message in dana.dm.messages) == 2


async def test_commands_from_many_people_count_against_the_backlog(office, slack, dana, lee):
    office.configure(limits={"max_backlog": 1})
    look_up = slack.hold("conversations.open")
    for person in (dana, lee):
        await slack.command(person.user, office.general, "question")
    await slack.until(lambda: lee.whispers)
    look_up.release()
    await office.settled()
    assert "busy" in lee.whispers[0].text
    assert sum("question" in message.text for message in dana.dm.messages) == 1


async def test_a_command_whose_thread_is_open_is_not_turned_away_after_a_crash(
    office, slack, model, dana
):
    office.configure(limits={"max_backlog_per_user": 1})
    model.will(gate := Gate())
    finish = office.bot.queue.journal.finish

    async def crash_before_finishing(request):
        await (asyncio.Future() if request.reply_url else finish(request))

    office.bot.queue.journal.finish = crash_before_finishing
    await slack.command(dana.user, office.general, "question")
    await gate.reached()
    await office.restart()
    await office.settled()
    assert not any("busy" in whisper.text for whisper in dana.whispers)
    assert len(model.requests) == 2


async def test_a_question_stopped_while_it_waits_for_a_slot_is_not_read(
    office, slack, model, dana, lee, monkeypatch
):
    office.configure(limits={"max_concurrent_turns": 1})
    model.will(gate := Gate(), Say("First."))
    await dana.says("@Grok one", wait=False)
    await gate.reached()
    read = []
    monkeypatch.setattr(MentionOrigin, "read", lambda *arguments: read.append(arguments))
    stopped = await lee.says("@Grok two", wait=False)
    await lee.says("@Grok stop", to=stopped, wait=False)
    await slack.until(lambda: "Stopped." in stopped.last.text)
    gate.release()
    await office.settled()
    assert read == []
