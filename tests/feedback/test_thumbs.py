"""Which messages have thumbs, and what a click saves."""

import pytest

from grokdesk.features.schedules.store import Schedules
from grokdesk.slack.markdown import MAX_MESSAGE_BYTES
from grokdesk.slack.markup import content
from grokdesk.testing.xai import Call, Gate, Say


async def test_thumbs_cost_no_call_and_change_no_words(office, slack, answer):
    async def calls_for(text):
        before = len(slack.calls)
        message = await answer(text=text)
        sends = ("chat.postMessage", "chat.stopStream", "chat.update")
        return message, sum(call.method in sends for call in slack.calls[before:])

    rated, calls = await calls_for("In March.")
    assert (list(rated.thumbs), calls) == (["up", "down"], 1)
    assert (rated.text, rated.markdown, rated.buttons) == ("In March.", "In March.", [])
    assert content(rated.to_json()) == "In March."  # what the model reads of it
    full, calls = await calls_for("a" * MAX_MESSAGE_BYTES)
    assert (bool(full.thumbs), calls) == (True, 1)


async def test_only_the_finished_answer_has_thumbs(model, dana, team, exported):
    model.will(Say("I will ask."), Call("send_team_message", {"channel": "#team", "message": "Hi"}))
    thread = await dana.says("@Grok greet the team")
    model.will_say("Sent.")
    await dana.clicks("Approve", on=thread.cards[0])
    assert [each.markdown for each in thread.replies if each.thumbs] == ["Sent."]
    assert not team.messages[0].thumbs

    await dana.rates(thread.last, "up")
    (row,) = await exported()
    assert (row["tools"], row["answer"]) == (["send_team_message"], "Sent.")

    model.responder = lambda _: [Say("")]
    assert not (await dana.says("@Grok hello")).last.thumbs  # a notice


@pytest.mark.parametrize("is_refused", [False, True])
async def test_a_stream_ends_with_thumbs_unless_refused(office, slack, model, dana, is_refused):
    slack.refuses_block = lambda block: is_refused and block["type"] == "context_actions"
    model.will(Say("In "), gate := Gate(), Say("**March**."))
    thread = await dana.says("@Grok when?", wait=False)
    await slack.until(lambda: thread.answers == ["In "])
    gate.release()
    await office.settled()
    (reply,) = thread.replies
    assert (reply.markdown, reply.streaming) == ("In **March**.", False)
    assert bool(reply.thumbs) != is_refused


async def test_each_person_has_one_rating_and_can_change_it(answer, dana, lee, exported):
    async def ratings():
        return {row["user"]: (row["rating"], row["reason"]) for row in await exported()}

    message = await answer()
    await lee.rates(message, "up")
    assert (lee.form, lee.whispers) == (None, [])
    await dana.rates(message, "down")
    assert await ratings() == {lee.id: ("up", ""), dana.id: ("down", "")}
    assert dana.form.labels == ["What was wrong?"]

    await dana.submits(reason="It is in May")
    await dana.rates(message, "down")
    assert (await ratings())[dana.id] == ("down", "It is in May")
    await dana.rates(message, "up")
    assert await ratings() == {lee.id: ("up", ""), dana.id: ("up", "")}


async def test_a_thumb_down_counts_even_if_no_form_opens(slack, answer, dana, exported):
    slack.fail("views.open", "expired_trigger_id")
    await dana.rates(await answer(), "down")
    assert [row["rating"] for row in await exported()] == ["down"]


async def test_a_scheduled_post_can_be_rated(office, model, dana, lee, exported):
    model.will_call("create_schedule", task="Tell the news", channel="#general", cron="0 9 * * *")
    thread = await dana.says("@Grok schedule this")
    model.will_say("Scheduled.")
    await dana.clicks("Approve", on=thread.cards[0])
    model.will_say("No news.")
    (schedule,) = await Schedules(office.bot.services.db).listed(dana.id)
    await office.travel_to(schedule.next_at)
    post = office.general.messages[-1]
    await dana.rates(post, "up")
    await lee.rates(post, "up")
    words = [(row["question"], row["answer"]) for row in await exported()]
    assert words == [("Tell the news", "No news."), (None, "No news.")]

    await office.slack.delete(post)
    assert await exported() == []


@pytest.mark.slow
async def test_a_triggered_post_can_be_rated(office, slack, model, dana, exported):
    office.enable("create_trigger")
    model.will_call("create_trigger", task="Explain it", channel="#general", emoji="eyes")
    thread = await dana.says("@Grok explain what I mark")
    model.will_say("Set up.")
    await dana.clicks("Approve", on=thread.cards[0])
    marked = await dana.says("The disk is full")
    model.will_say("Delete the logs.")
    await dana.reacts("eyes", marked.messages[0])
    await dana.rates(marked.last, "down", reason="Too short")
    (row,) = await exported()
    assert (row["reason"], row["answer"]) == ("Too short", "Delete the logs.")
    assert "Explain it" in row["question"]
