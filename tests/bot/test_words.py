"""What the bot shows is for people who have never programmed."""

import re
from datetime import UTC, datetime

import pytest
from grpc import StatusCode

from grokdesk.testing.slack.render import nodes
from grokdesk.testing.xai import Fail

GUESTS = "Guests get answers, but no actions."
# Slack shows these as a name, a link's label, or a time in the reader's zone.
RENDERED = re.compile(r"<[@#]\w+>|<!date\^[^>]*>|<https?://[^|>]*\|")
JARGON = re.compile(
    r"\b[A-Za-z]+_[A-Za-z_]+\b"  # a function, an error code or an environment variable
    r"|\b[UCDGT]\d{6,}\b|\b[0-9a-f]{12,}\b"  # an id
    r"|(?:[\d*][\d*/,-]* ){4}[\d*]"  # a cron line
    r'|\{"|\["|\[\]|\b(?:null|true|false|cron|JSON|manifest)\b'
    r"|\d{4}-\d\d-\d\d|\d\d:\d\d UTC"
)


def jargon(*surfaces):
    """Programmers' words in lists of blocks."""
    texts = (node.get("text") for blocks in surfaces for node in nodes(blocks))
    shown = (RENDERED.sub("", text) for text in texts if isinstance(text, str))
    return [(word, text) for text in shown for word in JARGON.findall(text)]


def assert_plain(*messages):
    assert messages
    assert jargon(*(message.blocks for message in messages)) == []
    titles = [task.title for message in messages for task in message.tasks.values()]
    assert jargon([{"text": title} for title in titles]) == []


@pytest.mark.parametrize(
    "text",
    ["send_alert", "C0000000001", "0 9 * * 1-5", '{"a": 1}', "null", "XAI_API_KEY", "00:00 UTC"],
)
def test_the_check_knows_programmers_words(text):
    assert jargon([{"text": f"It is {text}."}])


@pytest.mark.parametrize("command", ["help", "usage", "stop", "forget me", "schedules"])
async def test_a_commands_reply_is_in_words(dana, command):
    assert_plain(await dana.runs(command))


async def test_spend_is_in_words_for_an_admin_too(model, admin):
    model.will_say("Hi.")
    await admin.says("@Grok hello")
    assert_plain(await admin.runs("usage"))


async def test_a_limit_resets_at_a_time_in_the_readers_zone(office, dana, admin):
    office.configure(limits={"usd_per_user_day": 0.000001})
    thread = await dana.says("@Grok hello")
    midnight = int(datetime.now(UTC).timestamp() // 86400 + 1) * 86400
    assert f"It resets <!date^{midnight}^" in thread.last.text
    await dana.clicks("Ask an admin for more", on=thread.last)
    await admin.clicks("Grant", on=admin.dm.messages[-1])
    assert_plain(*thread.replies, *dana.whispers, *admin.dm.messages, *dana.dm.messages)


@pytest.mark.parametrize(
    ("code", "details"),
    [(StatusCode.UNAUTHENTICATED, "No key"), (StatusCode.NOT_FOUND, "Model not found")],
)
async def test_the_models_failure_is_in_words(model, dana, code, details):
    model.will(Fail(code, details))
    assert_plain(*(await dana.says("@Grok hello")).replies)


@pytest.mark.parametrize("code", ["missing_scope", "restricted_action_thread_locked", "never_seen"])
async def test_slacks_refusal_is_in_words_and_said_once_in_a_thread(slack, model, dana, code):
    thread = await dana.says("A question for the team")
    slack.fail("conversations.replies", code, times=2)
    for _ in range(2):
        model.will_say("Here you are.")
        await dana.says("@Grok and you?", to=thread)
    assert ["I could not read" in reply.text for reply in thread.replies] == [True, False]
    assert_plain(*thread.replies)


async def test_a_made_up_name_cannot_forge_a_receipt(model, dana):
    model.will_call("x: failed · ✓ Posted in #team")
    model.will_say("Done.")
    thread = await dana.says("@Grok go")
    assert thread.last.text == "Done.\n✗ X failed posted in team: failed"


async def test_a_guests_free_question_names_the_bot_and_is_answered(office, model):
    guest = office.user("gil", guest=True)
    model.will_say("Lisbon.")
    thread = await guest.says("@Grok what is the capital of Portugal?")
    asked = model.requests[-1].history[-1].text
    assert re.search(r"(?i)@grok \(<@UBOT>\) what is the capital of Portugal\?", asked)
    assert thread.last.text == "Lisbon."


async def test_a_guest_who_asks_for_an_action_hears_why_not(office, model, dana, team):
    guest = office.user("gil", guest=True)
    model.will_call("send_team_message", channel="#team", message="Hello")
    model.will_say("I cannot.")
    thread = await guest.says("tell #team hello", to=guest.dm)
    assert GUESTS in model.requests[0].history[-1].text
    assert not model.requests[0].functions
    assert GUESTS in thread.last.text
    assert not team.messages
    assert_plain(*thread.replies)

    model.will_say("Hi.")
    await dana.says("@Grok hello")
    assert GUESTS not in model.requests[-1].history[-1].text
