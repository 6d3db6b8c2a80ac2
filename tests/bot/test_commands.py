"""`/grok`: questions, help and reports."""

import pytest

from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Gate


def opened_thread(conversation):
    (root,) = [message for message in conversation.messages if message.thread is None]
    return Thread(conversation, root.ts)


async def make_report(model, person, where, title, content="Some findings.", tags=()):
    model.will_call("create_report", title=title, content=content, tags=list(tags))
    model.will_say("Done.")
    await person.says("@Grok write it up", to=where)


@pytest.mark.parametrize("command", ["/grok", "/grok help", "/grok  HELP "])
async def test_help_is_private_and_free(model, dana, team, command):
    reply = await dana.runs(command, to=team)
    for syntax in "<question>", "actions", "enable|disable <name>", "reports <words>", "help":
        assert f"/grok {syntax}" in reply.text
    assert (team.messages, model.requests) == ([], [])


@pytest.mark.parametrize(
    "text",
    [
        *("help me plan", "actions speak louder?", "enable dark mode how?", "reportsmanship"),
        *("schedule a reminder for Monday", "reports say sales fell, why?", "hello", "top news"),
    ],
)
async def test_text_that_only_begins_like_a_subcommand_is_a_question(model, dana, text):
    model.will_say("Gladly.")
    await dana.runs(f"/grok {text}")

    thread = opened_thread(dana.dm)
    assert text in thread.messages[0].text
    assert text in model.requests[0].text
    assert thread.answers == ["Gladly."]


@pytest.mark.parametrize(
    ("slip", "usage"),
    [
        ("schedule", "schedules [page]"),
        ("schedule list", "schedules [page]"),
        ("enable", "enable|disable <name>"),
        ("disabel web_search", "enable|disable <name>"),
        ("forget", "forget <thread link>|me"),
        ("Forget everything", "forget <thread link>|me"),
        ("usgae", "usage"),
        ("stpo!", "stop"),
    ],
)
async def test_a_near_miss_gets_that_commands_usage(model, dana, slip, usage):
    reply = await dana.runs(f"/grok {slip}")
    assert f"/grok {usage}" in reply.text
    assert reply.text.count("/grok") == 1
    assert (dana.home.messages, dana.dm.messages, model.requests) == ([], [], [])


async def test_a_question_and_its_answer_are_private(office, model, dana):
    model.will_say("Go to HR.")
    notice = await dana.runs("/grok how do I report my manager?")
    thread = opened_thread(dana.dm)
    assert (dana.home.messages, thread.answers) == ([], ["Go to HR."])
    assert "#general" in model.requests[0].messages[-1].text
    assert f"/archives/{dana.dm.id}/p{thread.ts.replace('.', '')}" in str(notice.blocks)


async def test_a_question_is_posted_nowhere_if_direct_messages_are_refused(slack, model, dana):
    slack.fail("chat.postMessage", "messages_tab_disabled")
    notice = await dana.runs("/grok how do I report my manager?")
    assert "not posted anywhere" in notice.text
    assert (dana.home.messages, dana.dm.messages, model.requests) == ([], [], [])


async def test_a_question_is_stopped_from_the_channel_where_it_was_typed(slack, model, dana):
    model.will(gate := Gate())
    await slack.command(dana.user, dana.home, "write me a novel")
    await gate.reached()
    assert "Stopped 1 request" in (await dana.runs("/grok stop")).text
    assert "Stopped." in opened_thread(dana.dm).last.text


@pytest.mark.needs("chains")
async def test_a_commands_thread_can_be_continued(model, dana):
    model.will_say("Paris.")
    model.will_say("Rome.")
    await dana.runs("/grok capital of France?")
    thread = await dana.says("and Italy?", to=opened_thread(dana.dm))

    assert thread.answers == ["Paris.", "Rome."]
    assert model.requests[1].previous_response_id == model.requests[0].id


@pytest.mark.parametrize("private", [False, True])
async def test_where_the_bot_is_not_a_member_it_answers_in_the_askers_dm(
    slack, model, dana, private
):
    channel = slack.add_channel("ops", members=[dana.id], private=private, has_bot=False)
    model.will_say("Paris.")
    model.will_say("Rome.")
    notice = await dana.runs("/grok capital of France?", to=channel)
    thread = await dana.says("and Italy?", to=opened_thread(dana.dm))

    assert "direct messages" in notice.text
    assert channel.messages == []
    assert thread.answers == ["Paris.", "Rome."]


async def test_a_command_delivered_twice_with_its_post_unconfirmed_opens_one_thread(
    office, slack, model, dana
):
    model.will_say("Paris.")
    slack.lose_reply("chat.postMessage")
    await dana.runs("/grok capital of France?")
    assert await slack.deliver(*slack.deliveries[0]) == {}
    await office.settled()

    assert opened_thread(dana.dm).answers == ["Paris."]
    assert len(model.requests) == 1


async def test_a_question_is_shown_as_typed_and_pings_nobody(model, dana):
    model.will_say("No.")
    await dana.runs("/grok <!channel> is *a* &lt; b &amp;&amp; &lt;!here&gt; true?")
    root = opened_thread(dana.dm).messages[0]
    assert "is *a* < b && <!here> true?" in root.text
    assert root.pings == []


async def test_a_private_reply_arrives_even_if_its_url_fails(slack, dana):
    slack.fail("response_url", 500, times=None)
    assert "/grok actions" in (await dana.runs("/grok help")).text


async def test_reports_are_found_only_in_ones_own_dm_and_present_channels(slack, model, dana, lee):
    board = slack.add_channel("board", members=[dana.id], private=True)
    await make_report(model, dana, dana.home, "Sales for all")
    await make_report(model, dana, board, "Sales for the board")
    await make_report(model, dana, dana.dm, "Sales for me")

    async def found_by(person):
        text = (await person.runs("/grok reports sales")).text
        return [whom for whom in ("all", "the board", "me") if f"Sales for {whom}" in text]

    assert await found_by(dana) == ["all", "the board", "me"]
    assert await found_by(lee) == ["all"]
    board.members ^= {dana.id, lee.id}
    assert await found_by(dana) == ["all", "me"]
    assert await found_by(lee) == ["all", "the board"]


async def test_a_report_is_found_by_all_the_words_whatever_their_case_and_accents(model, dana):
    await make_report(model, dana, dana.home, "Été <!here>", "R&D grew 5%.", tags=["finance"])

    for words in "", "ete", "FINANCE grew", "r&amp;d", "5%":
        reply = await dana.runs(f"/grok reports {words}")
        assert "Été" in reply.text, words
        assert reply.pings == []
    for words in "ete winter", "g_ew", "g%w", "'":
        assert "no such report" in (await dana.runs(f"/grok reports {words}")).text, words


async def test_a_long_list_of_reports_keeps_the_newest_and_says_there_are_more(
    model, dana, monkeypatch
):
    monkeypatch.setattr("grokdesk.features.reports.command.MAX_REPORTS", 1)
    await make_report(model, dana, dana.home, "Older")
    await make_report(model, dana, dana.home, "Newer")
    text = (await dana.runs("/grok reports")).text
    assert "Newer" in text
    assert "Older" not in text
    assert "There are more" in text


async def test_a_question_typed_in_the_bots_dm_is_answered_there(model, dana):
    model.will_say("Paris.")
    assert await dana.runs("/grok capital of France?", to=dana.dm) is None
    assert opened_thread(dana.dm).answers == ["Paris."]


async def test_a_question_of_4000_characters_is_shown_and_asked_whole(model, dana):
    question = "why & " * 666 + "end?"
    model.will_say("Because.")
    await dana.runs(f"/grok {question.replace('&', '&amp;')}")
    assert question in model.requests[0].text
    assert opened_thread(dana.dm).messages[0].text.count("why") == 666


async def test_finding_reports_asks_slack_once_however_many_channels_have_one(slack, model, dana):
    for name in "north", "south", "east":
        await make_report(model, dana, slack.add_channel(name, members=[dana.id]), f"Sales {name}")
    before = len(slack.calls)
    assert (await dana.runs("/grok reports sales")).text.count("Sales") == 3
    asked = [call.method for call in slack.calls[before:]]
    assert asked.count("users.conversations") == 1
    assert "conversations.members" not in asked
