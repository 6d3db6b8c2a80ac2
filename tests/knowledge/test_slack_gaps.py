"""After a gap in events, a hit is checked against Slack before it is shown."""

import time

import pytest

from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.slack import confirm
from grokdesk.features.knowledge.slack.feed import SlackFeed
from grokdesk.features.knowledge.slack.sweep import Sweeper
from tests.knowledge.feeding import Indexed, calls, eventually


@pytest.fixture
async def indexed(office, monkeypatch, dana):
    """After the first sweep there is no other, so that only a check can mend the index."""

    async def nothing_to_do(*_):
        return False

    await (indexed := Indexed(office)).switch_on()
    monkeypatch.setattr(Sweeper, "read_history", nothing_to_do)
    monkeypatch.setattr(Sweeper, "reread_threads", nothing_to_do)
    return indexed


async def shown(indexed, words):
    """The texts of each hit, and of its context."""
    found = [(hit, await Index(indexed.db).around(hit)) for hit in await indexed.hits(words)]
    checked = await SlackFeed(indexed.office.bot.services).confirmer.confirm(found)
    return {hit.text: [each.text for each in context] for hit, context in checked}


def checks(slack):
    return len(calls(slack, "conversations.history") + calls(slack, "conversations.replies"))


async def restart(office, monkeypatch):
    await office.restart()


async def lose_the_socket(office, monkeypatch):
    status, lost_at = office.bot.services.status, time.time()
    await office.slack.drop_sockets()
    await office.slack.until(lambda: office.slack.connected)

    async def is_back():
        return status.connected_at > lost_at and await status.socket_is_up()

    await eventually(is_back)


async def fail_a_delivery(office, monkeypatch):
    async def fail(*_):
        raise OSError("disk full")

    user = office.user("omar").user
    with monkeypatch.context() as patch:
        patch.setattr(Index, "put_messages", fail)
        message = office.slack.add_message(user, office.general, "lost")
        event = message.to_json() | {"channel": office.general.id}
        payload = {"type": "event_callback", "team_id": "TTEAM", "event": event}
        assert await office.slack.deliver("events_api", payload, timeout=0.2) is None


@pytest.mark.parametrize("gap", [restart, lose_the_socket, fail_a_delivery])
async def test_what_changed_in_a_gap_is_corrected(office, slack, dana, indexed, monkeypatch, gap):
    async def say(text, **fields):
        return await slack.say(dana.user, office.general, text, **fields)

    root = await say("printer trouble")
    wrong, gone = await say("kick it", thread=root.ts), await say("oops", thread=root.ts)
    lone, _ = await say("printer password"), await say("bystander")
    slack.calls.clear()
    assert len(await shown(indexed, "printer")) >= 2
    assert checks(slack) == 0

    slack.remove_message(gone)
    slack.remove_message(lone)
    wrong.raw_text, wrong.extra["edited"] = "restart it", {"ts": slack.new_ts()}
    await gap(office, monkeypatch)
    found = await shown(indexed, "printer")
    assert found["printer trouble"] == ["printer trouble", "restart it"]
    assert not any(words in str(found) for words in ("password", "oops", "kick"))
    assert await indexed.texts() == {"printer trouble", "restart it", "bystander"}
    assert checks(slack) == 2


async def test_what_cannot_be_checked_is_left_out_and_kept(
    office, slack, dana, indexed, monkeypatch
):
    for number in range(10):
        root = await slack.say(dana.user, office.general, f"printer {number}")
        await slack.say(dana.user, office.general, f"reply {number}", thread=root.ts)
    await office.restart()
    slack.fail("conversations.replies", "internal_error", times=None)
    assert await shown(indexed, "printer") == {}
    slack.heal()
    with monkeypatch.context() as patch:
        patch.setattr(confirm, "MAX_SECONDS", 0.05)
        slack.hold("conversations.replies")
        assert await shown(indexed, "printer") == {}
    slack.heal()
    assert len(await indexed.texts()) == 20

    slack.calls.clear()
    confirmer = SlackFeed(office.bot.services).confirmer
    roots = [(hit, []) for hit in await indexed.hits("printer") if not hit.thread]
    assert await confirmer.confirm(roots) == roots[: confirm.MAX_CALLS]
    assert len(calls(slack, "conversations.history")) == confirm.MAX_CALLS
    roots = [(hit, []) for hit in await indexed.hits("printer") if not hit.thread]
    assert await confirmer.confirm(roots) == roots
    assert len(calls(slack, "conversations.history")) == 10


async def test_a_retry_over_http_shows_that_there_was_a_gap(office, slack, dana, indexed):
    secret = slack.signing_secret
    office.variables |= {"SLACK_APP_TOKEN": "", "SLACK_SIGNING_SECRET": secret, "PORT": "0"}
    await office.restart()
    deleted = await slack.say(dana.user, office.general, "printer password")
    slack.remove_message(deleted)
    await slack.deliver(*slack.deliveries[-1], retry=1)
    assert await shown(indexed, "printer") == {}


async def test_a_clock_that_was_set_back_is_one_gap(office, indexed):
    gaps, before = SlackFeed(office.bot.services).gaps, time.time()
    office.bot.services.status.connected_at += 86_400
    assert before <= await gaps.trusted_since() == await gaps.trusted_since() <= time.time()
