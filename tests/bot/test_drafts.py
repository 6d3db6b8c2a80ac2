"""When Slack has no stream to give, an answer is posted with its first words and then updated."""

import pytest

from grokdesk.runtime import queue
from grokdesk.slack import reply
from grokdesk.slack.pacing import DELETE, POST, STOP, UPDATE
from grokdesk.testing.xai import Gate, Say


@pytest.fixture(autouse=True)
async def pacer(office, slack, monkeypatch):
    monkeypatch.setattr(reply, "APPEND_SECONDS", 0.002)
    monkeypatch.setattr(reply, "DRAFT_SECONDS", 0.002)
    monkeypatch.setattr(queue, "FIRST_RETRY_SECONDS", 0.002)
    office.configure(limits={"slack_quota_factor": 1})
    pacer = office.bot.services.chat.api.pacer
    assert await pacer.reserve("others", *[STOP] * 20)
    return pacer


@pytest.fixture
def begin(slack, model, dana):
    """Ask, and wait until the first words show. The gate holds back the rest."""

    async def ask(first, *rest):
        model.will(Say([first]), gate := Gate(), *rest)
        thread = await dana.says("@Grok count", wait=False)
        await slack.until(lambda: thread.answers)
        return thread, gate

    return ask


def calls(slack, method):
    return [call for call in slack.calls if call.method == method]


async def test_one_message_grows_into_the_answer(office, slack, begin, pacer):
    thread, gate = await begin("One ", Say("two "), last := Gate(), Say("<!here> three."))
    (message,) = thread.replies
    gate.release()
    await slack.until(lambda: thread.answers == ["One two "])
    last.release()
    await office.settled()
    assert thread.answers == ["One two <\u200b!here> three."]
    assert (thread.replies, message.pings) == ([message], [])
    assert await pacer.left(DELETE) == {DELETE: 50}


async def test_a_short_answer_is_just_posted(slack, model, dana, monkeypatch):
    monkeypatch.setattr(reply, "DRAFT_SECONDS", 3600)
    model.will_say("Yes, it is.")
    assert (await dana.says("@Grok is it?")).answers == ["Yes, it is."]
    assert [len(calls(slack, method)) for method in (POST, UPDATE, DELETE)] == [1, 0, 0]


async def test_the_end_waits_for_no_update_and_leaves_some_for_cards(office, slack, begin, pacer):
    thread, gate = await begin("One ", Say("two."))
    while await pacer.take(UPDATE, optional=True):
        pass
    while await pacer.take(DELETE):
        pass
    gate.release()
    await office.settled()
    assert thread.answers == ["One two."]
    assert await pacer.left(UPDATE) == {UPDATE: 5}


async def test_no_draft_starts_that_could_not_be_ended(office, slack, model, dana, pacer):
    assert await pacer.reserve("others", *[DELETE] * 45)
    model.will(Say("One "), gate := Gate(), Say("two."))
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: slack.status(office.general, thread.ts) == "processing")
    assert not thread.replies
    gate.release()
    await office.settled()
    assert thread.answers == ["One two."]


@pytest.mark.parametrize("link", ["https://example.com/a", "[a](//example.com/a)", "example.com/a"])
async def test_a_link_is_never_live_in_an_update(office, slack, begin, link):
    thread, gate = await begin("See ", Say([f"{link} "]), last := Gate(), Say("now."))
    gate.release()
    await slack.until(lambda: "example.com" in thread.last.text)
    assert "example.com" not in "".join(thread.last.markdown.split("`")[::2])
    last.release()
    await office.settled()
    assert thread.answers == [f"See {link} now."]
    assert "edited" not in thread.last.extra
    assert not any(message.unfurls for message in office.general.messages)


@pytest.mark.parametrize("fault", ["lost", 503, "ratelimited", "msg_too_long"])
@pytest.mark.parametrize(("method", "skip"), [(POST, 0), (UPDATE, 0), (UPDATE, 1)])
async def test_one_failed_call_changes_nothing(office, slack, model, dana, method, skip, fault):
    if fault == "lost":
        slack.lose_reply(method, skip=skip)
    else:
        slack.fail(method, fault, skip=skip)
    model.will(Say("One "), first := Gate(), Say("two "), second := Gate(), Say("three."))
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: calls(slack, POST))
    first.release()
    await slack.until(lambda: calls(slack, method))
    second.release()
    await office.settled()
    assert (thread.answers, len(thread.replies)) == (["One two three."], 1)


async def test_a_long_answer_is_split(office, begin):
    rest = "".join(f"word{n} " for n in range(2500))
    thread, gate = await begin("One ", Say([rest]))
    first = thread.last
    gate.release()
    await office.settled()
    assert "".join(thread.answers) == f"One {rest}"
    assert (thread.replies[0], len(thread.replies)) == (first, 3)


async def test_it_can_be_stopped(office, dana, begin):
    thread, _ = await begin("One ")
    await dana.says("@Grok stop", to=thread)
    (message,) = thread.replies
    assert (message.markdown, "Stopped." in message.text) == ("One ", True)


async def test_a_restart_replaces_a_draft(office, model, begin):
    thread, _ = await begin("First try")
    model.will_say("Second try.")
    await office.restart()
    await office.settled()
    assert thread.answers == ["Second try."]


async def test_a_restart_just_after_the_last_update_keeps_it(office, slack, begin):
    thread, gate = await begin("One.")
    (message,) = thread.replies
    unheard = slack.hold(UPDATE, after=True)
    gate.release()
    await unheard.reached()
    await office.stop()
    slack.heal()
    await office.start()
    await office.settled()
    assert (thread.replies, thread.answers) == ([message], ["One."])
