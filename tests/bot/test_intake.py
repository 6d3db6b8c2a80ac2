"""Which messages are answered, how many times, and in what order."""

import pytest
from structlog.testing import capture_logs

from grokdesk.slack import ask_modal
from grokdesk.testing.slack import events
from grokdesk.testing.xai import Gate, Say
from tests.stored import everything_in


async def test_a_mention_its_twin_and_their_retries_get_one_answer(office, slack, model, dana):
    model.will_say("Paris.")
    thread = await dana.says("@Grok capital of France?")
    twins = slack.deliveries[:2]
    assert [twin.payload["event"]["type"] for twin in twins] == ["message", "app_mention"]

    await office.restart()
    for twin in twins:
        assert await slack.deliver(*twin, retry=1) == {}
    await office.settled()

    assert thread.answers == ["Paris."]
    assert len(model.requests) == 1


async def test_an_edit_or_a_link_preview_is_not_a_new_question(office, slack, model, dana):
    model.will_say("A placeholder.")
    thread = await dana.says("@Grok what is <https://example.com>?")
    question = thread.messages[0]

    before = question.to_json()
    question.extra["attachments"] = [{"from_url": "https://example.com", "title": "Example"}]
    preview = events.callback(slack, events.message_changed(slack, question, before), dana.home)
    assert await slack.deliver("events_api", preview) == {}
    await slack.edit(question, f"<@{slack.bot.id}> and who owns it?")
    await office.settled()

    assert thread.answers == ["A placeholder."]
    assert len(model.requests) == 1


async def test_a_direct_message_needs_no_mention(model, dana):
    model.will_say("Hello.")
    thread = await dana.says("hi", to=dana.dm)
    assert thread.answers == ["Hello."]


@pytest.mark.parametrize(
    "marks",
    [{"bot_id": "BOTHER"}, {"subtype": "bot_message"}, {"subtype": "channel_topic"}],
    ids=["app", "classic bot", "topic"],
)
async def test_a_mention_that_no_person_wrote_is_ignored(model, dana, marks):
    thread = await dana.says("@Grok the build failed", **marks)
    assert (thread.replies, model.requests) == ([], [])


async def test_talk_between_people_gets_silence_even_in_the_bots_thread(model, dana, lee):
    aside = await dana.says("lunch, anyone?")
    model.will_say("Yes.")
    thread = await dana.says("@Grok is it down?")
    await dana.says(f"<@{lee.id}> can you take this?", to=thread)

    assert aside.replies == []
    assert len(thread.replies) == len(model.requests) == 1


@pytest.mark.needs("chains")
async def test_follow_ups_wait_their_turn_while_other_threads_go_ahead(
    office, slack, model, dana, lee
):
    gate = Gate()
    model.will(gate, Say("first"))
    model.responder = lambda seen: [Say(seen.text.split()[-1])]
    thread = await dana.says("@Grok first", wait=False)
    await gate.reached()
    await lee.says("@Grok second", to=thread, wait=False)
    await dana.says("@Grok third", to=thread, wait=False)

    other = await lee.says("@Grok elsewhere", wait=False)
    await slack.until(lambda: other.answers == ["elsewhere"])
    assert thread.answers == []

    gate.release()
    await office.settled()
    assert thread.answers == ["first", "second", "third"]
    first, _, second, third = model.requests
    assert (second.previous_response_id, third.previous_response_id) == (first.id, second.id)


async def test_a_question_whose_deletion_arrives_first_is_never_answered(
    office, slack, model, dana
):
    question = slack.add_message(dana.user, dana.home, f"<@{slack.bot.id}> never mind")
    late = events.callback(slack, question.to_json(), dana.home)
    await slack.delete(question)
    assert await slack.deliver("events_api", late, retry=1) == {}
    await office.settled()
    assert (dana.home.messages, model.requests) == ([], [])


async def test_a_pasted_secret_reaches_neither_the_model_nor_the_database(office, model, dana):
    model.will_say("Rotate it.")
    await dana.says(f"@Grok is {model.api_key} valid?", files={f"{model.api_key}.txt": b"text"})

    assert "valid?" in model.requests[0].text
    assert model.api_key not in model.requests[0].text
    stored = everything_in(office.database)
    assert b"valid?" in stored
    assert model.api_key.encode() not in stored


async def test_a_name_that_slack_made_a_link_reaches_the_model_as_typed(model, dana):
    model.will_say("Yes.")
    await dana.says("@Grok is <http://main.py|main.py> on <http://acme.example|acme.example>?")
    assert "is main.py on acme.example?" in model.requests[0].text


async def test_summarise_this_reads_the_message_open_beside_it(slack, model, dana, lee):
    message = (await lee.says("The launch moved.")).last
    url = f"https://example.slack.com/archives/{dana.home.id}/p{message.ts.replace('.', '')}"
    model.will_call("read_channel", channel=url)
    model.will_say("It moved.")
    await slack.view(dana.user, message)
    await dana.says("Summarise this", dana.dm)
    assert url in model.requests[0].text
    assert "The launch moved." in model.requests[1].results[0]

    model.responder = lambda seen: [Say("Noted.")]
    await slack.view(dana.user, dana.home)
    await dana.says("Summarise this", dana.dm)
    assert f"/archives/{dana.home.id}]" in model.requests[2].text

    slack.subscriptions = {"message.im"}
    await dana.says("Summarise this", dana.dm)
    assert dana.home.id not in model.requests[3].text


async def test_a_stop_click_with_nothing_running_clears_the_status(office, slack, model, dana):
    model.will_say("Hello.")
    thread = await dana.says("@Grok hello")
    slack.statuses[dana.home.id, thread.ts] = "processing"
    await slack.press_stop(dana.user, dana.home, thread.ts)
    await office.settled()
    assert slack.status(dana.home, thread.ts) == "active"


async def test_with_a_full_backlog_talk_is_ignored_and_a_notice_is_put_where_it_shows(
    office, slack, model, dana, lee
):
    office.configure(channels={"#other": {"follow_ups": True}}, limits={"max_backlog": 1})
    model.will_say("Hello.")
    thread = await dana.says("@Grok hello")
    lone = (await dana.says("no replies here")).last
    model.will(gate := Gate(), Say("Done."))
    await dana.says("@Grok take your time", wait=False)
    await gate.reached()
    with capture_logs() as logs:
        await lee.says("just chatting", thread, wait=False)
        await slack.shortcut(lee.user, ask_modal.CALLBACK, on=lone)
        await slack.submit(lee.user)
        await slack.until(lambda: lee.whispers)
        gate.release()
        await office.settled()
    assert [log for log in logs if log["log_level"] == "error"] == []
    assert [(w.thread, "busy" in w.text) for w in lee.whispers] == [(None, True)]


async def test_forgetting_under_a_wrong_clock_does_not_hide_later_words(office, model, dana):
    prompt = await dana.runs("/grok forget me")
    await dana.clicks(prompt.buttons[0], on=prompt)
    db, month = office.bot.services.db, 30 * 86_400 * 10**6
    await db.run(
        lambda: db.execute("update forgettings set microseconds = microseconds + ?", month)
    )
    model.responder = lambda seen: [Say("Noted.")]
    thread = await dana.says("@Grok hello")
    await dana.says("said-later", thread)
    await dana.says("@Grok and?", thread)
    assert "said-later" in model.requests[-1].text
