"""Whatever Slack does, the answer is seen once, and the model is asked once."""

import asyncio
import random
from itertools import pairwise

import pytest

from grokdesk.runtime import queue
from grokdesk.slack import reply
from grokdesk.testing.slack.faults import LOST_REPLY
from grokdesk.testing.xai import Gate, Pause, Say, Search

STREAMING = ["chat.startStream", "chat.appendStream", "chat.stopStream"]
DELIVERY = [
    *STREAMING,
    "chat.postMessage",
    "chat.delete",
    "conversations.replies",
    "agents.sessions.setStatus",
]


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(reply, "APPEND_SECONDS", 0.002)
    monkeypatch.setattr(queue, "FIRST_RETRY_SECONDS", 0.002)


@pytest.fixture
def delivered(office, slack, model):
    async def check(thread, text, requests=1):
        await office.settled()
        assert "".join(thread.answers) == text
        assert not slack.open_streams
        assert slack.status(office.general, thread.ts) == "active"
        assert len(model.requests) == requests

    return check


def calls(slack, method):
    return sum(call.method == method for call in slack.calls)


def break_once(slack, method, fault):
    if fault == "lost":
        slack.lose_reply(method)
    else:
        slack.fail(method, fault)


def words(count):
    return "".join(f"word{n} " for n in range(count))


@pytest.mark.parametrize("fault", ["lost", 503, "ratelimited"])
@pytest.mark.parametrize("method", [*STREAMING, "chat.postMessage"])
async def test_one_failed_call_changes_nothing(slack, model, dana, delivered, method, fault):
    if method == "chat.postMessage":
        slack.fail("chat.startStream", "channel_type_not_supported")
    break_once(slack, method, fault)
    model.will(Say("One "), first := Gate(), Say("two "), second := Gate(), Say("three."))
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: calls(slack, "chat.startStream"))
    first.release()
    if method == "chat.appendStream":
        await slack.until(lambda: calls(slack, method))
    second.release()
    await delivered(thread, "One two three.")
    assert calls(slack, method)
    assert len(thread.replies) == 1


@pytest.mark.parametrize("fault", ["lost", 503])
@pytest.mark.parametrize(
    "method", ["files.getUploadURLExternal", "upload", "files.completeUploadExternal"]
)
async def test_a_report_is_uploaded_once(slack, model, dana, delivered, method, fault):
    break_once(slack, method, fault)
    model.will_call("create_report", title="Notes", content="Text", tags=[])
    model.will_say("Here.")
    thread = await dana.says("@Grok make a report")
    await delivered(thread, "Here.", requests=2)
    assert [file.content for file in thread.files] == [b"# Notes\n\nText\n"]


@pytest.mark.parametrize("fault", ["lost", 503])
async def test_a_card_shows_its_verdict_despite_a_failed_update(slack, model, dana, team, fault):
    model.will_call("send_team_message", channel="#team", message="Hello")
    model.will_say("Sent.")
    (card,) = (await dana.says("@Grok greet #team")).cards
    break_once(slack, "chat.update", fault)
    await dana.clicks("Approve", on=card)
    assert "Approved by" in card.text
    assert len(team.messages) == 1


@pytest.mark.parametrize("error", [429, 503])
async def test_no_call_is_repeated_before_retry_after(slack, model, dana, delivered, error):
    slack.fail("chat.startStream", "channel_type_not_supported", times=None)
    clock, asked_at = asyncio.get_running_loop().time, []
    slack.fail("chat.postMessage", error, retry_after=1)
    slack.chaos = lambda method: asked_at.append(clock()) if method == "chat.postMessage" else None
    model.will_say("Hello.")
    not_before = clock() + 1
    await delivered(await dana.says("@Grok hello"), "Hello.")
    assert min(asked_at) >= not_before


@pytest.mark.parametrize("rest", ["two.", ""], ids=["mid-answer", "just before the end"])
@pytest.mark.needs("server_tools")
async def test_an_expired_stream_is_replaced(slack, model, dana, delivered, rest):
    model.will(Say("One "), gate := Gate(), Say([rest], sources=["https://example.com/a"]))
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: thread.answers)
    slack.expire_streams()
    gate.release()
    await delivered(thread, f"One {rest}")
    assert [message.markdown for message in thread.replies] == [f"One {rest}"]
    assert "https://example.com/a" in thread.last.text


@pytest.mark.needs("server_tools")
async def test_a_stream_that_expires_in_a_search_leaves_no_husk(slack, model, dana, delivered):
    model.will(Search("scores", during=(gate := Gate())), Say("Found."))
    thread = await dana.says("@Grok scores?", wait=False)
    await slack.until(lambda: thread.replies)
    slack.expire_streams()
    gate.release()
    await delivered(thread, "Found.")
    assert len(thread.replies) == 1


async def test_an_unconfirmed_post_is_not_cut_anew_when_text_arrives(slack, model, dana, delivered):
    # Once its closing backtick arrives, the code span is no place to cut.
    start, end = f"{words(900)}`{words(400)}", "` and so on."
    slack.lose_reply("chat.postMessage")
    slack.fail("conversations.replies", "ratelimited", times=3)
    model.will(Say([start]), gate := Gate(), Say(end))
    thread = await dana.says("@Grok go on", wait=False)
    await slack.until(lambda: calls(slack, "conversations.replies") >= 3)
    gate.release()
    await delivered(thread, start + end)


async def test_a_long_outage_does_not_ask_the_model_again(slack, model, dana, delivered):
    model.will(Say("One "), gate := Gate(), Say("two."))
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: thread.answers)
    slack.chaos = lambda method: 503
    gate.release()
    await slack.until(lambda: calls(slack, "conversations.replies") > 30)
    slack.heal()
    await delivered(thread, "One two.")


async def test_a_thread_that_is_gone_stops_the_model_and_gets_no_post(office, slack, model, dana):
    slack.fail("chat.startStream", "invalid_thread_ts")
    model.will(Say("One "), gate := Gate())
    await dana.says("@Grok count")
    await gate.cancelled()
    assert not any(message.is_bot for message in office.general.messages)


async def test_a_restart_replaces_a_half_streamed_answer(office, slack, model, dana, delivered):
    model.will(Say("First try"), Gate())
    model.will_say("Second try.")
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: thread.answers)
    await office.restart()
    await delivered(thread, "Second try.", requests=2)


async def test_a_restart_just_after_the_last_message_keeps_it(
    office, slack, model, dana, delivered
):
    unheard = slack.hold("chat.stopStream", after=True)
    model.will(Say("One "), gate := Gate(), Say("two."))
    thread = await dana.says("@Grok count", wait=False)
    (message,) = await slack.until(lambda: thread.replies)
    gate.release()
    await unheard.reached()
    await office.stop()
    slack.heal()
    await office.start()
    await delivered(thread, "One two.")
    assert thread.replies == [message]


@pytest.mark.parametrize("seed", range(1, 20, 2))
async def test_any_chunks_and_faults_leave_exactly_the_answer(slack, model, dana, delivered, seed):
    dice = random.Random(seed)
    endings = [" ", " ", "é🙂 ", "\n", "\n\n", "\n\n## "]
    text = "".join(f"w{n}{dice.choice(endings)}" for n in range(dice.choice([20, 1500, 4000])))
    cuts = sorted({0, len(text), *dice.sample(range(len(text)), dice.randint(1, 15))})
    chunks = [text[start:end] for start, end in pairwise(cuts)]
    faults = dice.choices([None, None, "expire", LOST_REPLY, 500, 429, "internal_error"], k=40)
    faults = [fault if dice.random() < (seed + 1) / 20 else None for fault in faults]

    def chaos(method):
        fault = faults.pop() if faults and method in DELIVERY else None
        return slack.expire_streams() if fault == "expire" else fault

    slack.chaos = chaos
    model.will(*(part for chunk in chunks for part in (Say([chunk]), Pause(0.01))))
    thread = await dana.says("@Grok go on")
    await delivered(thread, text)
    assert all(message.markdown for message in thread.replies)
