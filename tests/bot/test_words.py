"""What the bot shows is for people who have never programmed."""

import csv
import io
import json
import re
from datetime import UTC, datetime

import pytest
from grpc import StatusCode

from grokdesk import Context, action
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.testing.slack.render import nodes
from grokdesk.testing.xai import Call, Fail, Say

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


@action
async def refund_order(ctx: Context, order: str, cents: int, notify: bool = False) -> str:
    """Refund an order.

    Args:
        order: The order's number.
        cents: The amount in cents.
        notify: Tell the customer.
    """
    return "Refunded."


@pytest.mark.parametrize(
    "text",
    ["send_alert", "C0000000001", "0 9 * * 1-5", '{"a": 1}', "null", "XAI_API_KEY", "00:00 UTC"],
)
def test_the_check_knows_programmers_words(text):
    assert jargon([{"text": f"It is {text}."}])


STORIES = {
    "send_team_message": ({"channel": "#team", "message": "Lunch is here."}, "Post this in #team?"),
    "create_report": (
        {"title": "Q3", "content": "All is well.", "tags": ["sales"]},
        "Save this report and attach it as a text file?",
    ),
    "send_alert": (
        {"metric": "error rate", "value": 9, "threshold": 5},
        "Alert #team that error rate is 9, if that is above 5?",
    ),
    "create_schedule": (
        {"task": "Post a digest.", "channel": "#team", "cron": "0 9 * * 1-5"},
        "Every weekday at 9:00 (Paris time), post a digest? The answer goes to #team.",
    ),
    "read_channel": ({"channel": "#team"}, "Read these messages?"),
    "refund_order": ({"order": "A17", "cents": 500}, "Refund an order?"),
}


@pytest.mark.parametrize("button", ["Approve", "Deny"])
@pytest.mark.parametrize("name", STORIES)
async def test_a_card_its_receipt_and_home_are_in_words(office, slack, model, team, name, button):
    office.install(refund_order)
    team.members.add(slack.bot.id)
    options = {"options": {"channel": "#team"}} if name == "send_alert" else {}
    office.enable(name, approval="requester", **options)
    ana = office.user("ana", tz="Europe/Paris")
    arguments, sentence = STORIES[name]
    model.will_call(name, **arguments)
    thread = await ana.says("@Grok please")
    (card,) = thread.cards
    assert card.text.startswith(sentence)
    await slack.open_home(ana.user)
    await office.settled()
    assert_plain(card)
    assert jargon(slack.homes[ana.id].blocks) == []

    model.will_say("That is settled.")
    await ana.clicks(button, on=card)
    assert any(("✓" if button == "Approve" else "✗") in each.text for each in thread.replies)
    assert_plain(*thread.replies, *team.messages, await ana.runs("/grok schedules"))


@pytest.mark.parametrize(
    ("name", "arguments", "fault"),
    [
        ("create_report", {"title": " ", "content": "Text"}, "needs a title"),
        ("create_report", {"title": "Q3", "content": "Text", "deliver": True}, "is not set"),
        ("send_alert", {"metric": "<a>", "value": 1}, "none of"),
        ("read_channel", {"since": "2999-01-01"}, "in the past"),
    ],
)
async def test_what_cannot_run_gets_no_card(office, model, dana, team, name, arguments, fault):
    options = {"options": {"channel": "#team"}} if name == "send_alert" else {}
    office.enable(name, approval="requester", **options)
    model.will_call(name, **arguments)
    model.will_say("That did not work.")
    thread = await dana.says("@Grok please")
    assert not thread.cards
    assert fault in model.requests[-1].results[0]
    assert_plain(*thread.replies)


@pytest.mark.parametrize("command", ["help", "usage", "actions", "stop", "forget me", "schedules"])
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


async def test_an_unknown_csv_goes_from_upload_to_result_one_state_at_a_time(office, dana):
    office.configure(batch={"live_rows": 3, "pause_seconds": 0.01, "poll_seconds": 0.02})
    birds = ["Wren", "Kea", "Tūī", "Robin", "Swift", "Heron"]
    upload = "Bird,Seen at\n" + "".join(f'{bird},"Hide, north"\n' for bird in birds)

    def bird_of(seen):
        return json.loads(next(each.text for each in seen.history if each.role == "user"))["Bird"]

    def grok(seen):
        if RECORD in seen.functions:
            return [Call(RECORD, {"letters": len(bird_of(seen))})]
        if seen.results:
            return [Say("The file will follow.")]
        # Like a real model, it knows of the file only what the bot has told it.
        (name,) = set(re.findall(r"\w+\.csv", seen.history[-1].text))
        assert "Seen at" in seen.history[-1].text
        columns = [{"name": "letters", "type": "integer"}]
        return [Call("enrich_table", {"file": name, "task": "Count them.", "columns": columns})]

    office.model.responder = grok
    thread = await dana.says("@Grok count the letters", files={"sightings.csv": upload.encode()})
    (card,) = thread.cards
    assert card.text.startswith("Fill in this column for all 6 rows of sightings.csv, for about $")
    assert_plain(card)

    office.model.batches.hold(lambda seen: bird_of(seen) == "Heron")
    await dana.clicks("Approve", on=card, wait=False)
    await office.slack.until(lambda: any("Started the" in m.text for m in thread.replies))
    (answer,) = (message for message in thread.replies if message.markdown)
    assert answer.text == "The file will follow.\n✓ Started the table job"
    assert "Approved by" in card.text
    assert "Started" not in card.text
    assert not thread.files
    assert not re.search(r"(?i)\b(done|running)\b", card.text)

    office.model.batches.release()
    await office.settled()
    (file,) = thread.files
    rows = list(csv.DictReader(io.StringIO(file.content.decode("utf-8-sig"))))
    assert [(row["Bird"], row["Seen at"], row["letters"]) for row in rows] == [
        (bird, "Hide, north", str(len(bird))) for bird in birds
    ]
    assert "is done" in thread.last.text
    assert_plain(*thread.replies)
