"""A part that Slack refuses loses nothing else, and the operator hears of it once."""

import random

import pytest
from structlog.testing import capture_logs

from grokdesk.records import Button, Notice, Request, ThreadRef
from grokdesk.slack import reply, stream
from grokdesk.slack.markdown import split_at_tables
from grokdesk.testing.xai import Gate, Say, Search

TABLE = "| City | Sales |\n|---|---|\n| Oslo | 12 |\n| Lima & <b> | 34 |\n"
CELLS = ["City", "Sales", "Oslo", "12", "Lima & <b>", "34"]
REFUSED = {
    "tables": lambda block: block["type"] == "markdown" and "|" in block["text"],
    "markdown": lambda block: block["type"] == "markdown",
    "small print": lambda block: block["type"] == "context",
    "everything": lambda block: True,
}


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(reply, "APPEND_SECONDS", 0.002)


def shown(messages):
    return "\n".join(message.text for message in messages)


@pytest.mark.parametrize("refused", REFUSED)
@pytest.mark.needs("server_tools")
async def test_every_word_of_an_answer_arrives_once(office, slack, model, dana, refused):
    slack.refuses_block = REFUSED[refused]
    rest = Say([f"{TABLE}\nAfter."], sources=["https://example.com/a"])
    model.will(Say(["**Before**\n\n"]), gate := Gate(), rest)
    thread = await dana.says("@Grok sales?", wait=False)
    await slack.until(lambda: any(call.method == "chat.startStream" for call in slack.calls))
    gate.release()
    await office.settled()
    (answer,) = thread.replies
    for words in ("Before", *CELLS, "After.", "https://example.com/a"):
        assert answer.text.count(words) == 1
    assert ("**Before**" in answer.markdown) == (refused in ("tables", "small print"))
    assert not slack.open_streams


@pytest.mark.parametrize("refused", REFUSED)
@pytest.mark.parametrize("headings", [0, 60])
async def test_a_post_keeps_its_cells_and_pings_nobody(office, slack, dana, refused, headings):
    slack.refuses_block = REFUSED[refused]
    text = "# Part\n\nText\n\n" * headings + f"<!channel>\n\n{TABLE}"
    await office.bot.services.chat.post(
        "key", ThreadRef(office.general.id), text, on_behalf_of=dana.id
    )
    messages = office.general.messages
    assert all(cell in shown(messages) for cell in CELLS)
    assert shown(messages).count("Part") == headings
    assert not any(message.pings for message in messages)


async def test_a_card_keeps_its_arguments_buttons_and_verdict(slack, model, dana, team):
    slack.refuses_block = lambda block: block["type"] in ("rich_text", "context")
    model.will_call("send_team_message", channel="#team", message="Hello <@U1> *there*")
    model.will_say("Sent.")
    (card,) = (await dana.says("@Grok greet #team")).cards
    literal = {"type": "plain_text", "text": "│ Hello @U1 there", "emoji": False}
    assert {"type": "section", "text": literal} in card.blocks
    await dana.clicks("Approve", on=card)
    assert "Approved by" in card.text
    assert len(team.messages) == 1


async def test_a_card_that_can_have_no_buttons_fails_its_call(slack, model, dana, team):
    slack.refuses_block = REFUSED["everything"]
    model.will_call("send_team_message", channel="#team", message="Hello")
    model.will_say("I could not.")
    thread = await dana.says("@Grok greet #team")
    assert "I could not." in thread.last.text
    assert not team.messages


async def test_a_notice_arrives_and_is_revised_without_blocks(office, slack):
    chat, place = office.bot.services.chat, ThreadRef(office.general.id)
    slack.refuses_block = REFUSED["everything"]
    await chat.announce("key", place, Notice("Half done.", (Button("Stop", "stop", "1"),)))
    (message,) = office.general.messages
    assert message.text == "Half done.\nSlack did not let me show the buttons of this message."
    await chat.revise("key", Notice(f"{'row ' * 2000}Done."))
    assert message.text.endswith("Done.")


def test_setting_tables_apart_drops_only_their_rules():
    chance = random.Random(1)
    parts = [TABLE, "\n", "words\n", "- item\n", "# Title\n", "```\n", "a | b\n"]
    for _ in range(200):
        text = "".join(chance.choices(parts, k=8))
        joined = "".join(piece for piece, _ in split_at_tables(text))
        assert joined.replace("|---|---|", "").split() == text.replace("|---|---|", "").split()


@pytest.mark.parametrize("code", ["feature_disabled", "missing_scope", "something_new"])
async def test_a_refused_stream_or_status_is_logged_once(
    office, slack, model, dana, code, monkeypatch
):
    monkeypatch.setattr(reply, "STATUS_SECONDS", 0)
    methods = ["agents.sessions.setStatus", "chat.startStream"]
    for method in methods:
        slack.fail(method, code, times=None)
    with capture_logs() as lines:
        for _ in range(2):
            slack.calls.clear()
            model.will(Say("One "), gate := Gate(), Say("two."))
            thread = await dana.says("@Grok count", wait=False)
            await slack.until(lambda: set(methods) <= {call.method for call in slack.calls})
            gate.release()
            await office.settled()
            assert thread.answers == ["One two."]
    warnings = [line for line in lines if line["log_level"] in ("warning", "error")]
    assert sorted(line["method"] for line in warnings) == methods
    assert all(line["code"] == code and line["meaning"] for line in warnings)


@pytest.mark.parametrize(
    ("first", "rest", "messages"),
    [
        ("One ", "two.", ["One ", "two."]),
        ("```py\na = 1\n", "b = 2\n```", ["```py\na = 1\n```", "```py\nb = 2\n```"]),
    ],
)
async def test_an_idle_stream_is_ended_in_time(
    office, slack, model, dana, monkeypatch, first, rest, messages
):
    monkeypatch.setattr(stream, "MAX_STREAM_SECONDS", 0.05)
    model.will(Say([first]), gate := Gate(), Say([rest]))
    thread = await dana.says("@Grok count", wait=False)
    await slack.until(lambda: thread.replies and not slack.open_streams)
    assert slack.status(office.general, thread.ts) == "processing"
    slack.expire_streams()
    gate.release()
    await office.settled()
    assert thread.answers == messages
    assert slack.status(office.general, thread.ts) == "active"


@pytest.mark.needs("server_tools")
async def test_a_long_search_moves_to_a_new_stream(office, slack, model, dana, monkeypatch):
    monkeypatch.setattr(stream, "MAX_STREAM_SECONDS", 0.05)
    model.will(Search("scores", during=(gate := Gate())), Say(["Found."]))
    thread = await dana.says("@Grok scores?", wait=False)
    (first,) = await slack.until(lambda: thread.replies)
    await slack.until(lambda: first.deleted and thread.replies)
    monkeypatch.setattr(stream, "MAX_STREAM_SECONDS", 240)
    gate.release()
    await office.settled()
    assert [message.markdown for message in thread.replies] == ["Found."]


async def test_a_whisper_goes_where_slack_shows_it(office, slack, dana):
    root = slack.add_message(slack.users[dana.id], office.general, "A question")
    place, whisper = ThreadRef(office.general.id, root.ts), office.bot.services.chat.whisper
    await whisper(Request("first", dana.id, place), Notice("Hello."))
    slack.add_message(slack.users[dana.id], office.general, "A reply", thread=root.ts)
    await whisper(Request("second", dana.id, place), Notice("Hello."))
    assert [each.thread for each in slack.whispers[dana.id]] == [None, root.ts]


async def test_no_empty_value_is_sent(office, slack, dana):
    chat, place = office.bot.services.chat, ThreadRef(office.general.id)
    await chat.upload("file", place, "notes.txt", b"Notes")
    await chat.announce("notice", place, Notice("Hello."))
    assert len(office.general.messages) == 2
    assert not [c for c in slack.calls if any(v in ("", None, []) for v in c.arguments.values())]
