"""When a failed model request is made again, and when it is not."""

import asyncio

import pytest
import stamina
from grpc import StatusCode

from grokdesk.agent.rounds import MAX_ATTEMPTS, MAX_BILLED_ATTEMPTS
from grokdesk.testing.xai import Call, Fail, Gate, Say, Spend


@pytest.mark.every_way
async def test_a_busy_model_is_retried_without_repeating_an_effect(office, model, dana, team):
    office.configure(actions={"send_team_message": {"approval": "none"}})
    model.will(Call("send_team_message", {"channel": "#team", "message": "hello"}))
    model.will(Fail(StatusCode.RESOURCE_EXHAUSTED, "Too many requests"))
    model.will(Call("create_report", {"title": "A", "content": "B"}), Fail(StatusCode.UNAVAILABLE))
    model.will_say("Posted.")
    thread = await dana.says("@Grok tell the team")
    assert (thread.answers, len(team.messages), thread.files) == (["Posted."], 1, [])


async def test_retries_are_bounded_and_the_thread_goes_on(model, dana):
    model.responder = lambda _: [Fail(StatusCode.UNAVAILABLE)]
    thread = await dana.says("@Grok hello")
    assert len(model.requests) == MAX_ATTEMPTS
    model.will_say("Back.")
    await dana.says("@Grok and now?", to=thread)
    assert thread.answers == ["Back."]


async def test_neither_a_refusal_nor_a_begun_answer_is_retried(model, dana):
    for parts in [
        [Fail(StatusCode.PERMISSION_DENIED, "no credits")],
        [Fail(StatusCode.INVALID_ARGUMENT)],
        [Fail(StatusCode.DEADLINE_EXCEEDED)],
        [Say("Lens "), Fail(StatusCode.UNAVAILABLE)],
    ]:
        before = len(model.requests)
        model.will(*parts)
        await dana.says("@Grok who won?")
        assert len(model.requests) == before + 1


@pytest.mark.every_way
async def test_a_silent_stream_is_cancelled_and_the_thread_is_told(office, slack, model, dana):
    office.configure(model={"silence_seconds": 0.5})
    model.will(gate := Gate())
    thread = await dana.says("@Grok hello")
    await gate.cancelled()
    assert "went silent" in thread.last.text
    assert len(model.requests) == 1
    assert slack.status(office.general, thread.ts) == "active"


async def test_the_wait_for_an_outage_to_end_can_be_stopped(
    office, slack, model, dana, monkeypatch
):
    monkeypatch.setattr("grokdesk.agent.rounds.FIRST_WAIT_SECONDS", 16)
    model.responder = lambda _: [Fail(StatusCode.UNAVAILABLE)]
    is_waiting = asyncio.Event()
    stamina.instrumentation.set_on_retry_hooks([lambda _: is_waiting.set()])
    stamina.set_testing(False)
    try:
        thread = await dana.says("@Grok hello", wait=False)
        async with asyncio.timeout(10):
            await is_waiting.wait()
            await slack.press_stop(dana.user, thread.conversation, thread.ts)
            await office.settled()
    finally:
        stamina.instrumentation.set_on_retry_hooks(None)
    assert len(model.requests) == 1
    assert "Stopped" in thread.last.text


async def test_failures_that_may_be_billed_get_fewer_tries(model, dana):
    model.responder = lambda _: [Spend(0.001), Fail(StatusCode.UNAVAILABLE)]
    await dana.says("@Grok hello")
    assert len(model.requests) == MAX_BILLED_ATTEMPTS
