import asyncio

import pytest

from grokdesk import Context, action
from grokdesk.features.triggers.records import BY_APP, BY_PERSON
from grokdesk.records import ThreadRef, TurnRequest


@pytest.fixture
def filed(office, dana):
    done = []

    @action
    async def file_ticket(ctx: Context) -> str:
        """File a ticket."""
        done.append(ctx.requester.id)
        return "IT-7"

    office.install(file_ticket, approval="none")
    on = {"reaction": {"emoji": ":+1:"}}
    entry = {"enabled": True, "owner": dana.id, "task": "File this.", "actions": ["file_ticket"]}
    office.configure(triggers={"ticket": entry | {"on": on}})
    return done


async def test_it_reads_the_thread_and_runs_once_as_the_reactor(office, model, dana, filed):
    sam = office.user("sam")
    thread = await dana.says("The VPN drops")
    for words in ("every hour", "since Monday"):
        await dana.says(words, thread)
    message = thread.messages[1]
    await sam.reacts("eyes", message)
    model.will_call("file_ticket")
    model.will_say("Filed as IT-7.")
    await sam.reacts("+1::skin-tone-3", message)
    await dana.reacts("+1", message)

    assert filed == [sam.id]
    assert thread.answers == ["Filed as IT-7."]
    seen = model.requests[0].text
    assert seen.index("The VPN drops") < seen.index("since Monday") < seen.index("every hour")


async def test_a_reactor_who_may_not_run_it_does_not_use_it_up(office, model, dana, filed):
    sam, lee, gus = office.user("sam"), office.user("lee"), office.user("gus", guest=True)
    office.enable("file_ticket", users=[lee.id, gus.id])
    thread = await dana.says("The VPN drops")
    for each in (gus, sam):
        await each.reacts("+1", thread.messages[0])
    assert not model.requests

    model.will_call("file_ticket")
    model.will_say("Filed.")
    await lee.reacts("+1", thread.messages[0])
    assert filed == [lee.id]


async def test_an_apps_reaction_runs_as_the_owner_but_not_on_an_answer(
    office, slack, model, dana, filed
):
    thread = await office.user("sam").says("The VPN drops")
    model.will_call("file_ticket")
    model.will_say("Filed.")
    for _ in range(2):
        await slack.react(slack.app("Sorter"), thread.last, "+1")
        await office.settled()
    assert filed == [dana.id]
    assert len(model.requests) == 2


async def test_what_is_forgotten_is_neither_kept_nor_read(office, model, dana, filed):
    sam = office.user("sam")
    first, second = await sam.says("swordfish"), await sam.says("marlin")
    model.will_say("Noted.")
    await dana.reacts("+1", first.messages[0])
    asked = await sam.runs("/grok forget me")
    await sam.clicks(asked.buttons[0], on=asked)
    await dana.reacts("+1", second.messages[0])

    model.will_say("I do not know.")
    await dana.says("@Grok which fish?", first)
    assert len(model.requests) == 2
    assert "swordfish" not in str(model.requests[-1].history)


async def test_each_request_says_whether_a_person_set_it_off(office, dana):
    async def by_person(origin):
        request = TurnRequest("k", dana.id, ThreadRef(office.general.id, "1.0"), origin=origin)
        return (await office.bot.services.access.context(request)).by_person

    origins = ["", "private", BY_PERSON, BY_APP, "schedule", "watch"]
    assert [await by_person(each) for each in origins] == [True] * 3 + [False] * 3


async def test_the_first_reactor_wins_though_their_look_up_fails(office, slack, model, dana, filed):
    sam = office.user("sam")
    thread = await dana.says("The VPN drops")
    model.will_call("file_ticket")
    model.will_say("Filed.")
    slack.lose_reply("conversations.replies")
    for each in (sam, dana):
        await slack.react(each.user, thread.last, "+1")
    await office.settled()
    assert filed == [sam.id]


async def test_it_runs_while_most_of_the_quota_for_threads_is_in_use(office, model, dana, filed):
    message = (await dana.says("The VPN drops")).last
    office.configure(limits={"slack_quota_factor": 1})
    api = office.bot.services.chat.api
    while await api.pacer.has_spare_quota("conversations.replies"):
        await api.call("conversations.replies", channel=office.general.id, ts=message.ts)
    model.will_call("file_ticket")
    model.will_say("Filed as IT-7.")
    async with asyncio.timeout(20):  # the quota comes back only after a minute
        await dana.reacts("+1", message)
    assert filed == [dana.id]
