"""Recorded Slack payloads, replayed to the bot. Every URL in them is bent to the stand-in."""

import json
import os
import re
from pathlib import Path

import pytest

from grokdesk.slack import ask_modal
from grokdesk.testing.colleague import Thread
from grokdesk.testing.office import Office
from grokdesk.testing.slack import SlackStandIn, events
from grokdesk.testing.xai import Gate, Say

FOLDER = Path(os.environ.get("GROKDESK_RECORDINGS", ""), "slack")
pytestmark = pytest.mark.skipif(
    not os.environ.get("GROKDESK_RECORDINGS"), reason="needs GROKDESK_RECORDINGS"
)

# Recordings are named by their number. These give the words that the model must be sent.
QUESTIONS = {
    "01": " 1",
    "02": " 1",
    "06": "hello hello",
    "07": "#recorded-2",
    "08": "image.png",
    "11": "summarize this",
    "20": "edited message",
    "29": "dana",
}
TABLE = "upgrades?\n| Manufacturer | Identifier Listed | Units |\n| Samsung | QB55C | 3 |"
NOT_ADDRESSED = {"03": "2", "09": TABLE, "15": "file.png", "16": "Hi there!"}
IGNORED = ["04", "05", "10", "12", "13", "14", "18", "19", "21", "25", "26", "27", "28"]
DELETIONS = ["17", "22"]
LINK_PREVIEW, QUESTION_COMMAND, BARE_COMMAND = "23", "24", "30"
BOT_IDS = {"20": "U111", "21": "U111", "29": "W111"}


def recording(number):
    (path,) = FOLDER.glob(f"{number}_*.json")
    return path


def repointed(path, slack):
    """The bot downloads what a payload names, so no recorded address may stay as it is."""
    text = json.dumps(json.loads(path.read_bytes()))  # which undoes any escaping of slashes
    return json.loads(re.sub(r"https?://[\w.:-]+", slack.url, text))


class Replay:
    """A recording, and a workspace that has the people and channels that it names."""

    def __init__(self, office, number):
        self.office, self.slack, self.model = office, office.slack, office.model
        path = recording(number)
        body = repointed(path, self.slack)
        self.retry = body.get("retry_attempt", 0)
        self.payload = body.get("payload", body)
        if "_inner_" in path.name:
            self.payload = events.callback(self.slack, body, office.general)
        self.event = event = self.payload.get("event", {})

        author = event.get("previous_message", event).get("user") or self.payload.get("user_id")
        self.user = self.slack.users.get(author) or self.slack.add_user("dana", id=author)
        channel = event.get("channel") or self.payload.get("channel_id")
        if event.get("channel_type") == "im":
            self.channel = self.slack.dm(self.user, id=channel)
        else:
            self.channel = self.slack.add_channel("recorded", id=channel, members=[self.user])
        self.slack.add_channel("recorded-2", id="C00FAKECHAN2")

    async def send(self):
        kind = "events_api" if self.event else "interactive"
        if "command" in self.payload:
            kind = "slash_commands"
            self.payload |= self.slack.response_url(self.user, self.channel)
        assert await self.slack.deliver(kind, self.payload, retry=self.retry) == {}
        await self.office.settled()

    async def assert_ignored(self):
        calls = len(self.slack.calls)
        await self.send()
        in_background = ("users.list", "conversations.list")  # the directory fills itself meanwhile
        made = [call for call in self.slack.calls[calls:] if call.method not in in_background]
        assert (made, self.model.requests) == ([], [])

    async def assert_answered_once(self, words):
        root = self.event.get("thread_ts", self.event["ts"])
        self.slack.add_message(self.user, self.channel, ts=root)
        self.model.will_say("An answer.")
        await self.send()
        await self.send()
        (request,) = self.model.requests
        assert words in request.messages[-1].text
        assert Thread(self.channel, root).answers == ["An answer."]

    def address_to_the_bot(self):
        self.event["text"] = f"<@{self.slack.bot.id}> {self.event.get('text', '')}"


@pytest.fixture
async def replay(tmp_path, number):
    slack = SlackStandIn(bot_user_id=BOT_IDS.get(number, "U00FAKEBOT01"), bot_id="B00FAKEBOT01")
    async with Office(tmp_path, slack) as office:
        await office.start()
        yield Replay(office, number)


def test_no_recording_is_left_out():
    others = [LINK_PREVIEW, QUESTION_COMMAND, BARE_COMMAND]
    replayed = [*QUESTIONS, *NOT_ADDRESSED, *IGNORED, *DELETIONS, *others]
    assert sorted(replayed) == sorted(path.name[:2] for path in FOLDER.glob("*.json"))


@pytest.mark.parametrize("number", QUESTIONS)
async def test_a_question_is_answered_once(replay, number):
    await replay.assert_answered_once(QUESTIONS[number])


@pytest.mark.parametrize("number", NOT_ADDRESSED)
async def test_a_channel_message_is_answered_only_if_it_mentions_the_bot(replay, number):
    await replay.assert_ignored()
    replay.address_to_the_bot()
    await replay.assert_answered_once(NOT_ADDRESSED[number])


@pytest.mark.parametrize("number", IGNORED)
async def test_what_asks_nothing_is_acknowledged_and_ignored(replay):
    await replay.assert_ignored()


@pytest.mark.parametrize("number", ["01"])
async def test_a_recorded_conversation_gets_one_answer(replay):
    await replay.assert_answered_once(QUESTIONS["01"])
    for later in "02", "03", "04", "05":
        replay.payload = repointed(recording(later), replay.slack)
        await replay.send()
    assert len(replay.model.requests) == 1
    assert [message.is_bot for message in replay.channel.messages] == [False, True]


@pytest.mark.parametrize("number", ["19"])
async def test_a_mention_over_slack_connect_is_answered_without_actions(replay):
    replay.event["ts"] = replay.slack.new_ts()  # the recording is trimmed of `ts` and `text`
    replay.address_to_the_bot()
    await replay.assert_answered_once("dana")
    assert replay.model.requests[0].functions == {}


@pytest.mark.parametrize("number", DELETIONS)
async def test_a_deletion_stops_the_answer_to_that_message(replay):
    gate, ts = Gate(), replay.event["previous_message"]["ts"]
    replay.model.will(gate, Say("Too late."))
    await replay.slack.say(replay.user, replay.channel, f"<@{replay.slack.bot.id}> hi", ts=ts)
    await gate.reached()
    await replay.send()
    await gate.cancelled()
    assert Thread(replay.channel, ts).replies == []


@pytest.mark.parametrize("number", [LINK_PREVIEW])
async def test_a_message_that_gains_a_link_preview_is_not_a_question(replay):
    (message,) = replay.payload["messages"]
    message["text"] += f" <@{replay.slack.bot.id}>"
    change = {"type": "message", "subtype": "message_changed", "message": message}
    replay.payload = events.callback(replay.slack, change, replay.channel)
    replay.event = replay.payload["event"]
    await replay.assert_ignored()


@pytest.mark.parametrize("number", [LINK_PREVIEW])
async def test_a_link_preview_in_the_thread_reaches_the_model(replay):
    (message,) = replay.payload["messages"]
    replay.slack.add_message(replay.user, replay.channel, ts=message["ts"], extra=message)
    replay.model.will_say("An answer.")
    mention = f"<@{replay.slack.bot.id}> what is this?"
    await replay.slack.say(replay.user, replay.channel, mention, thread=message["ts"])
    await replay.office.settled()
    (request,) = replay.model.requests
    assert "Quoted message from Test User:\n> test\n" in request.text
    assert "could not open" not in request.text


@pytest.mark.parametrize("number", ["11"])
async def test_the_message_open_beside_a_direct_message_can_be_read(replay):
    viewed = replay.slack.add_channel("viewed", id="C00FAKECHAN1")
    replay.slack.add_message(replay.user, viewed, "The launch moved.", ts="1771460400.100100")
    replay.slack.add_message(replay.user, replay.channel, ts=replay.event["ts"])
    link = "https://example.slack.com/archives/C00FAKECHAN1/p1771460400100100"
    replay.model.will_call("read_channel", channel=link)
    replay.model.will_say("An answer.")
    await replay.send()
    asked, told = replay.model.requests
    assert link in asked.text
    assert "The launch moved." in told.results[0]


@pytest.mark.parametrize("number", ["28"])
async def test_the_shortcut_carries_its_message_to_the_model(replay):
    user = replay.slack.add_user("ada", id=replay.payload["user"]["id"])
    trigger = events.interaction(replay.slack, user, "message_action")["trigger_id"]
    replay.payload |= {"callback_id": ask_modal.CALLBACK, "trigger_id": trigger}
    replay.model.will_say("An answer.")
    await replay.send()
    await replay.slack.submit(user, question="Whose file?")
    await replay.office.settled()
    (request,) = replay.model.requests
    for words in "Whose file?", "Here is the uploaded file", "Uploading a file...":
        assert words in request.messages[-1].text
    assert replay.slack.dm(user).messages[-1].markdown == "An answer."


@pytest.mark.parametrize("number", [QUESTION_COMMAND])
async def test_a_command_with_words_opens_one_thread(replay):
    replay.model.will_say("An answer.")
    await replay.send()
    await replay.send()
    root, answer = replay.slack.dm(replay.user).messages
    assert replay.channel.messages == []
    assert "some arguments here" in root.text
    assert (answer.thread, answer.markdown) == (root.ts, "An answer.")


@pytest.mark.parametrize("number", [BARE_COMMAND])
async def test_a_bare_command_gets_help_in_private(replay):
    await replay.send()
    (reply,) = replay.slack.whispers[replay.user.id]
    assert "/grok <question>" in reply.text
    assert (replay.channel.messages, replay.model.requests) == ([], [])
