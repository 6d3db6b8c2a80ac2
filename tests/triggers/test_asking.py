"""A trigger that someone asks for in words."""

import random
import re

import pytest

from grokdesk import action
from grokdesk.features.triggers import create
from grokdesk.features.triggers.patterns import check_pattern, is_found
from grokdesk.features.triggers.store import Triggers
from grokdesk.privacy.audit import Audit
from grokdesk.testing import FormRefused
from tests.bot.test_words import assert_plain
from tests.stored import everything_in


@action(read_only=True)
async def read_logs() -> str:
    """Read the logs."""
    return "The disk is full."


async def propose(model, by, to=None, **arguments):
    model.will_call("create_trigger", **({"task": "Look into it."} | arguments))
    return await by.says("@Grok when an alert fires here, look into it", to)


async def approve(model, by, thread):
    model.will_say("It is on.")
    await by.clicks("Approve", on=thread.cards[-1])


async def stored(office):
    return await Triggers(office.bot.services.db, office.manifest_file).listed()


async def test_the_card_says_it_all_and_always_takes_a_click(office, slack, model, dana, lee):
    office.install(read_logs)
    office.enable("create_trigger", approval="none")
    thread = await propose(model, dana, containing=["FIRING (1)", "down"], actions=["read_logs"])
    (card,) = thread.cards
    assert card.text.startswith(
        "When a person or an app posts something with “FIRING (1)” or “down” in #general, "
        "look into it and answer in its thread?"
    )
    for words in ("Read logs", "those of dana", "At most 20 runs an hour and $5.00 a day"):
        assert words in card.text
    assert not await stored(office)

    await approve(model, dana, thread)
    assert_plain(*thread.replies)
    assert not (await lee.says("firing 1")).replies
    model.will_say("The disk is full.")
    assert (await lee.says("api firing (1)")).last.markdown == "The disk is full."
    offered = model.requests[-1].functions
    assert "read_logs" in offered and "create_trigger" not in offered
    listed = await dana.runs("triggers")
    today, run = re.search(r"cost (\S+) today.*answered.*, (\$[\d.]+)", listed.text, re.S).groups()
    assert today == run != "$0.00"
    assert_plain(listed)


async def test_the_form_edits_it(office, slack, model, dana):
    office.install(read_logs)
    alerts = slack.add_channel("alerts", members=[dana.user])
    thread = await propose(model, dana, actions=["read_logs", "create_report"])
    await dana.clicks("Edit", on=thread.cards[0])
    with pytest.raises(FormRefused):
        await dana.submits(channel=slack.add_channel("other").id)
    changes = {"senders": "apps", "containing": ["down"], "actions": ["Read logs"]}
    await dana.submits(channel=alerts.id, usd_per_day=1, **changes)
    assert thread.cards[0].text.startswith("When an app posts something with “down” in #alerts,")
    await approve(model, dana, thread)
    (made,) = await stored(office)
    assert (made.channel, made.actions, made.usd_per_day) == (alerts.id, ("read_logs",), 1)


async def test_the_form_adds_an_action_that_its_owner_may_use(office, slack, model, dana, lee):
    office.install(read_logs)
    office.enable("create_report", channels=[slack.add_channel("other").id])
    office.enable("read_channel", users=[lee.id])
    thread = await propose(model, dana)
    await dana.clicks("Edit", on=thread.cards[0])
    with pytest.raises(FormRefused, match="not open in this channel"):
        await dana.submits(actions=["Making the report"])
    with pytest.raises(LookupError):
        await dana.submits(actions=["Reading the conversation"])
    await dana.submits(actions=["Read logs"])
    assert "Read logs" in thread.cards[0].text
    await approve(model, dana, thread)
    assert [each.actions for each in await stored(office)] == [("read_logs",)]


async def test_a_reaction_trigger_keeps_its_emoji_through_an_edit(office, model, dana):
    thread = await propose(model, dana, emoji=":ticket:")
    await dana.edits(thread.cards[0], task="File it")
    assert thread.cards[0].text.startswith("When someone reacts with :ticket: in #general, file it")
    assert "the person who reacted" in thread.cards[0].text
    await approve(model, dana, thread)
    assert [(each.source, each.emoji) for each in await stored(office)] == [("reaction", "ticket")]
    thread = await dana.says("The printer is broken")
    assert not thread.replies
    model.will_say("Filed.")
    await dana.reacts("ticket", thread.messages[0])
    assert thread.last.markdown == "Filed."


async def test_what_its_owner_may_not_have_gets_no_card(office, slack, model, dana, lee):
    office.install(read_logs, channels=["#general"])
    office.enable("create_report", users=[lee.id])
    slack.add_channel("mine", members=[dana.user])
    slack.add_channel("theirs")
    slack.add_channel("secret", private=True)
    slack.add_channel("botless", members=[dana.user], has_bot=False)
    for arguments, fault in [
        ({"channel": "#theirs"}, "Only a member of #theirs"),
        ({"channel": "#secret"}, "no such channel"),
        ({"channel": "#botless"}, "Invite me"),
        ({"channel": f"<@{lee.id}>"}, "watches a channel"),
        ({"to": dana.dm}, "watches a channel"),
        ({"channel": "#mine", "actions": ["read_logs"]}, "not open in this channel"),
        ({"actions": ["create_report"]}, "not open to this person"),
        ({"actions": ["create_trigger"]}, "nobody attends"),
        ({"actions": ["launch"]}, "no action called launch"),
        ({"playbook": "review"}, "no playbook"),
        ({"emoji": "ticket", "senders": "apps"}, "whoever posted"),
        ({"usd_per_day": 500}, "usd_per_day"),
    ]:
        model.will_call(
            "create_trigger", task="Look", **{k: arguments[k] for k in arguments if k != "to"}
        )
        model.will_say("No.")
        assert not (await dana.says("@Grok watch it", arguments.get("to"))).cards
        assert fault in model.requests[-1].results[0]


async def test_rights_and_the_limit_are_checked_again_at_the_click(
    office, slack, model, dana, monkeypatch
):
    monkeypatch.setattr(create, "MAX_EACH", 1)
    alerts = slack.add_channel("alerts", members=[dana.user])
    left = await propose(model, dana, channel="#alerts")
    first, second = await propose(model, dana), await propose(model, dana)
    await slack.leave(dana.user, alerts)
    for thread, result in (left, "Only a member"), (first, "is on"), (second, "can have 1"):
        await approve(model, dana, thread)
        assert result in model.requests[-1].results[-1]
    assert len(await stored(office)) == 1


async def test_it_keeps_the_mark_of_internal_data(office, model, dana):
    office.install(read_logs)
    model.will_call("read_logs")
    model.will_say("The disk is full.")
    thread = await dana.says("@Grok what is wrong?")
    assert "web_search" in model.requests[0].tools
    await approve(model, dana, await propose(model, dana, thread))
    model.will_say("It is the disk.")
    assert (await dana.says("It is down")).replies
    assert "web_search" not in model.requests[-1].tools


async def test_it_is_audited_and_goes_when_its_owner_is_forgotten(office, model, dana):
    await approve(model, dana, await propose(model, dana, task="Count the zebras"))
    (entry,) = [each async for each in Audit(office.bot.services.db).entries({"kind": "trigger"})]
    assert (entry.action, entry.user_id) == ("create", dana.id)
    await dana.clicks("Erase", on=await dana.runs("forget me"))
    assert not await stored(office)
    assert b"zebras" not in everything_in(office.database)


def test_any_phrases_are_found_as_they_were_written():
    chance = random.Random(1)
    letters = [*map(chr, range(33, 127)), " ", "é", "語"]
    for _ in range(100):
        phrases = ["".join(chance.choices(letters, k=48)) for _ in range(5)]
        pattern = check_pattern(create.pattern_for(phrases))
        assert all(is_found(pattern, f"x {phrase.upper()} y") for phrase in phrases)
        assert not is_found(pattern, phrases[0][:-1])
