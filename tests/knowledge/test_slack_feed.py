"""What is indexed from Slack, and how the index follows events, downtime and the manifest."""

import pytest

from grokdesk.config import Environment
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Message
from grokdesk.features.knowledge.slack.feed import WILL_INDEX
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.features.knowledge.slack.sync import sync_slack
from tests.knowledge.feeding import Indexed, calls, days_ago, eventually


@pytest.fixture
def indexed(office):
    return Indexed(office)


async def test_the_backfill_takes_threads_and_alerts_and_nothing_else(
    office, slack, dana, lee, team, indexed
):
    general, add = office.general, slack.add_message
    secret = slack.add_channel("secret", private=True)
    slack.page_size = 2
    add(dana.user, general, "too old", ts=days_ago(400))
    root = add(dana.user, general, f"<@{lee.id}> see <#{secret.id}> &amp; use {slack.bot_token}")
    for number in range(3):
        add(lee.user, general, f"reply {number}", thread=root.ts)
    alert = {"subtype": "bot_message", "bot_id": "B2", "username": "monitor"}
    alert["attachments"] = [{"title": "Backlog", "fields": [{"title": "Host", "value": "db-2"}]}]
    add(lee.user, general, extra=alert)
    preview = {"is_msg_unfurl": True, "text": "words from elsewhere"}
    add(lee.user, secret, "look", extra={"attachments": [preview]})
    add(lee.user, general, "has joined", extra={"subtype": "channel_join"})
    add(lee.user, general, f"<@{slack.bot.id}> a question")
    add(slack.bot, general, "an answer")
    add(dana.user, slack.dm(dana.user), "direct")
    add(dana.user, team, "not invited")
    add(dana.user, slack.add_channel("hr"), "excluded")

    await indexed.switch_on(exclude=["#hr"], max_age_days=365)
    hidden = office.manifest_file.secrets.redact(slack.bot_token)
    assert hidden != slack.bot_token
    await indexed.becomes(
        f"@lee see #{secret.id} & use {hidden}",
        *("reply 0", "reply 1", "reply 2", "Backlog\nHost: db-2", "look"),
    )
    assert await indexed.channels() == {"general": False, "secret": True}
    assert (await indexed.hits("Backlog"))[0].author == "monitor (app)"


async def test_events_are_indexed_by_their_acknowledgement_with_no_wait_for_slack(
    office, slack, model, dana, indexed
):
    await indexed.switch_on()
    names = slack.hold("users.info")
    newcomer = slack.add_user("omar")
    message = await slack.say(newcomer, office.general, "first words")
    assert await indexed.texts() == {"first words"}
    names.release()

    async def is_named():
        return [hit.author for hit in await indexed.hits("words")] == ["omar"]

    await eventually(is_named)
    posted = slack.deliveries[-1]
    await slack.edit(message, "")
    assert await indexed.texts() == set()
    await slack.edit(message, "second words")
    await slack.deliver(*posted, retry=1)
    assert await indexed.texts() == {"second words"}
    await slack.delete(message)
    await slack.deliver(*posted, retry=2)
    model.will_say("An answer.")
    await dana.says("@Grok a question")
    model.will_say("Another.")
    await slack.say(dana.user, slack.dm(dana.user), "direct")
    await office.settled()
    assert await indexed.texts() == set()


async def test_a_sweep_mends_what_happened_during_downtime(office, slack, dana, indexed):
    def add(text, days=0, **fields):
        return slack.add_message(dana.user, office.general, text, ts=days_ago(days), **fields)

    slack.page_size = 2
    old, quiet, emptied, doomed = (add(f"root {n}", 300 - n) for n in range(4))
    edited_reply = add("reply before", 290, thread=quiet.ts)
    only_reply = add("only reply", 290, thread=emptied.ts)
    add("orphan", 290, thread=doomed.ts)
    edited, deleted = add("before", 2), add("deleted", 1)
    await indexed.switch_on()
    await office.stop()

    for message, text in (edited, "after"), (edited_reply, "reply after"):
        message.raw_text, message.extra["edited"] = text, {"ts": slack.new_ts()}
    for message in deleted, only_reply, doomed:
        slack.remove_message(message)
    add("late reply", thread=old.ts)
    add("new")
    await office.start()
    await indexed.becomes(
        *("root 0", "root 1", "root 2", "orphan", "after", "reply after", "late reply", "new")
    )


async def test_the_backfill_goes_newest_first_and_resumes(office, slack, dana, indexed):
    said = [
        slack.add_message(dana.user, office.general, f"day {n}", ts=days_ago(n))
        for n in range(6, 0, -1)
    ]
    slack.page_size = 2
    slack.fail("conversations.history", "service_unavailable", skip=1, times=None)
    office.configure(knowledge={"slack": {"enabled": True}})
    await slack.until(lambda: len(calls(slack, "conversations.history")) >= 2)
    assert await indexed.texts() == {"day 1", "day 2"}
    await office.stop()
    slack.add_message(dana.user, office.general, "meanwhile")
    slack.heal()
    slack.calls.clear()
    await office.start()
    await indexed.becomes("meanwhile", *(each.raw_text for each in said))
    catch_up, resumed, *_ = calls(slack, "conversations.history")
    assert float(catch_up["oldest"]) > float(said[-1].ts)
    assert resumed["latest"] == said[-2].ts


async def test_a_message_posted_while_a_page_is_on_its_way_stays(office, slack, dana, indexed):
    slack.add_message(dana.user, office.general, "earlier")
    page = slack.hold("conversations.history", after=True)
    office.configure(knowledge={"slack": {"enabled": True}})
    await page.reached()
    await slack.say(dana.user, office.general, "meanwhile")
    page.release()
    await indexed.swept()
    assert await indexed.texts() == {"earlier", "meanwhile"}


async def test_an_invitation_is_answered_once_and_leaving_drops(office, slack, dana, team, indexed):
    slack.add_message(dana.user, team, "history")
    hr = slack.add_channel("hr", has_bot=False)
    await indexed.switch_on(exclude=["hr"])
    await slack.join(slack.bot, hr)
    for _ in range(2):
        await slack.join(slack.bot, team)
        await office.settled()
    await indexed.becomes("history")
    assert [each.text for each in team.messages] == ["history", WILL_INDEX]
    assert hr.messages == office.general.messages == []

    await slack.rename(team, "crew")
    await slack.make_private(team, dana.user)
    await office.settled()
    assert await indexed.channels() == {"general": False, "crew": True}
    await slack.leave(slack.bot, team)
    await slack.delete_channel(office.general)
    await office.settled()
    assert (await indexed.texts(), await indexed.channels()) == (set(), {})
    await slack.join(slack.bot, team)
    await indexed.becomes("history")


async def test_channels_lost_during_downtime_are_dropped_but_an_import_stays(
    office, slack, dana, team, indexed
):
    left, deleted = slack.add_channel("left"), slack.add_channel("deleted")
    for channel in office.general, left, deleted:
        slack.add_message(dana.user, channel, f"in {channel.name}")
    await indexed.switch_on()
    await Index(indexed.db).put_channel(team.id, "team", False)
    await Index(indexed.db).put_messages([Message(team.id, days_ago(1), "", "", "", "import")], 0)
    await office.stop()
    left.members.clear()
    del slack.conversations[deleted.id]
    office.general.name, office.general.private = "all", True
    await office.start()
    await indexed.swept()
    await indexed.becomes("in general", "import")
    assert (await indexed.channels())["all"] is True


async def test_the_manifest_is_followed_while_running(office, slack, dana, indexed):
    hr = slack.add_channel("hr")
    for channel in office.general, hr:
        slack.add_message(dana.user, channel, f"in {channel.name}")
    await indexed.switch_on()
    office.configure(knowledge={"slack": {"exclude": ["hr"]}})
    await indexed.becomes("in general")
    await slack.rename(hr, "people")
    await office.settled()
    await slack.say(dana.user, hr, "still excluded")
    assert await indexed.texts() == {"in general"}
    office.configure(knowledge={"slack": {"exclude": []}})
    await indexed.becomes("in general", "in hr", "still excluded")
    office.configure(knowledge={"slack": {"enabled": False}})
    await slack.say(dana.user, office.general, "unheard")
    await indexed.becomes()


async def test_one_channels_refusal_holds_up_no_other(office, slack, dana, indexed):
    slack.add_message(dana.user, slack.add_channel("secret", private=True), "unreadable")
    slack.add_message(dana.user, office.general, "readable")
    slack.add_message(dana.user, slack.add_channel("later"), "readable too")
    office.configure(knowledge={"slack": {"enabled": True}})
    slack.scopes.remove("groups:history")
    await indexed.becomes("readable", "readable too")


async def test_a_sync_runs_beside_the_bot(office, slack, dana, indexed):
    await indexed.switch_on()
    root = slack.add_message(dana.user, office.general, "unheard")
    slack.add_message(dana.user, office.general, "and its reply", thread=root.ts)
    await sync_slack(indexed.db, office.manifest_file, Environment.of(office.environment))
    assert await indexed.texts() == {"unheard", "and its reply"}


async def test_indexing_waits_while_people_use_the_quota(office, slack, dana, indexed):
    office.configure(limits={"slack_quota_factor": 1})
    slack.add_message(dana.user, office.general, "history")
    pacer = office.bot.services.chat.api.pacer
    for _ in range(20):
        await pacer.wait("conversations.history")
    office.configure(knowledge={"slack": {"enabled": True}})
    await eventually(FeedStore(indexed.db).backfilling)
    await slack.say(dana.user, office.general, "an event")
    assert (await indexed.texts(), calls(slack, "conversations.history")) == ({"an event"}, [])
    office.configure(limits={"slack_quota_factor": 2})
    await indexed.becomes("history", "an event")


async def test_a_group_direct_message_is_not_indexed(office, slack, dana, indexed):
    await indexed.switch_on()
    await slack.say(dana.user, office.general, "among a few", channel_type="mpim")
    assert await indexed.texts() == set()
