"""What the thread is told when xAI fails."""

import pytest
from grpc import StatusCode

from grokdesk.testing.xai import Fail, Gate, Say


@pytest.mark.parametrize(
    ("code", "details", "advice"),
    [
        (StatusCode.INVALID_ARGUMENT, "Incorrect API key provided", "my API key. Ask an admin"),
        (StatusCode.UNAUTHENTICATED, "No credentials", "my API key. Ask an admin"),
        (StatusCode.PERMISSION_DENIED, "Your team has no credits", "add credit"),
        (StatusCode.RESOURCE_EXHAUSTED, "Too many requests", "Try again in a minute"),
        (StatusCode.UNAVAILABLE, "upstream connect error", "Try again in a few minutes"),
        (StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded", "narrower question"),
        (StatusCode.NOT_FOUND, "The model does not exist", "Ask an admin to choose another"),
        (StatusCode.ABORTED, "Unheard of", "ask an admin"),
    ],
)
async def test_a_failure_says_what_to_do_and_quotes_nothing(
    office, slack, model, dana, code, details, advice
):
    for _ in range(20):
        model.will(Fail(code, f"{details} (team-1234)"))
    thread = await dana.says("@Grok hello")
    (reply,) = thread.replies
    assert advice in reply.text
    assert not any(raw in str(slack.calls) for raw in (details, "team-1234", code.name))
    assert slack.status(office.general, thread.ts) == "active"


@pytest.mark.every_way
async def test_a_failure_mid_answer_keeps_the_words_and_ends_the_stream(office, slack, model, dana):
    model.will(Say("Lens "), gate := Gate(), Fail(StatusCode.UNAVAILABLE))
    thread = await dana.says("@Grok who won?", wait=False)
    await slack.until(lambda: thread.answers)
    gate.release()
    await office.settled()
    assert thread.answers == ["Lens "]
    assert "xAI is down" in thread.last.text
    assert not slack.open_streams
    assert slack.status(office.general, thread.ts) == "active"


async def test_an_empty_answer_is_not_met_with_silence(office, slack, model, dana):
    model.responder = lambda _: [Say("")]
    thread = await dana.says("@Grok hello")
    assert "without a written answer" in thread.last.text
    assert slack.status(office.general, thread.ts) == "active"
