"""Share, messages to colleagues, the reaction to a waiting question, and titles."""

import asyncio
import json

import pytest

from grokdesk import Audience, Context, action
from grokdesk.setup.credentials import check_scopes
from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Call, Gate, Say, Search


@action(read_only=True)
async def payroll() -> str:
    """Read the payroll."""
    return "42"


async def ask_privately(model, person, *calls, answer="It is 42.", to=None):
    if calls:
        model.will(*calls)
    model.will_say(answer)
    await person.runs("/grok what is my secret number", to)
    return Thread(person.dm, [m for m in person.dm.messages if not m.thread][-1].ts)


async def share(person, thread, **how):
    (button,) = thread.last.buttons
    await person.clicks(button, on=thread.last, **how)


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_share_posts_the_answer_once_without_the_question(office, model, dana):
    thread = await ask_privately(model, dana, answer="It is 42. <!channel>")
    assert thread.last.buttons == ["Share in #general"]
    await office.restart()
    await asyncio.gather(share(dana, thread, wait=False), share(dana, thread, wait=False))
    await office.settled()
    await share(dana, thread)
    (post,) = office.general.messages
    assert "It is 42." in post.markdown
    assert f"Shared by <@{dana.id}>" in post.text
    assert "secret" not in post.text
    assert post.pings == []
    assert "already shared" in dana.whispers[-1].text


async def test_only_the_answer_after_a_card_can_be_shared(office, model, dana, team):
    call = Call("send_team_message", {"channel": "#team", "message": "Hello."})
    thread = await ask_privately(model, dana, Say("One moment."), call, answer="Sent.")
    assert not any("Share" in str(each.buttons) for each in thread.replies)
    await dana.clicks("Approve", on=thread.cards[0])
    await share(dana, thread)
    assert [each.markdown for each in office.general.messages] == ["Sent."]


async def test_a_question_typed_in_direct_messages_has_no_button(model, dana):
    assert (await ask_privately(model, dana, to=dana.dm)).last.buttons == []


@pytest.mark.parametrize("is_internal", [True, False])
@pytest.mark.parametrize("who", ["guest", "organisation"])
async def test_the_audience_is_checked_at_the_click(office, model, dana, who, is_internal):
    office.install(payroll)
    thread = await ask_privately(model, dana, *[Call("payroll", {})] * is_internal)
    if who == "guest":
        office.user("gil", guest=True)
    else:
        office.general.shared = True
    await share(dana, thread)
    assert len(office.general.messages) == (not is_internal)
    assert (f"{who} can read #general" in dana.whispers[-1].text) == is_internal


async def test_a_refused_share_works_once_the_cause_is_gone(office, model, dana):
    thread = await ask_privately(model, dana)
    office.general.members.remove(dana.id)
    await share(dana, thread)
    assert dana.whispers[-1].text.startswith("Nothing was shared.")
    office.general.members.add(dana.id)
    await share(dana, thread)
    assert len(office.general.messages) == 1


@pytest.mark.parametrize("limit", ["users", "channels"])
@pytest.mark.parametrize("by", ["rule", "audience"])
async def test_limited_data_is_not_shared(office, model, dana, limit, by):
    limits = {limit: [dana.id if limit == "users" else dana.dm.id]}

    @action(read_only=True)
    async def ledger(ctx: Context) -> str:
        """Read the ledger."""
        return str(by == "rule" or ctx.admits(Audience(**limits)))

    office.install(ledger, **(limits if by == "rule" else {}))
    thread = await ask_privately(model, dana, Call("ledger", {}))
    assert "True" in model.requests[-1].results[0]
    await share(dana, thread)
    assert office.general.messages == []
    assert "not open to everyone in #general" in dana.whispers[-1].text


@pytest.mark.parametrize("asked_there", [True, False])
async def test_a_private_channels_data_goes_only_there(office, slack, model, dana, asked_there):
    board = slack.add_channel("board", private=True, members=[dana.id])
    await dana.says("We are buying Acme.", board)
    where = board if asked_there else office.general
    thread = await ask_privately(model, dana, Call("read_channel", {"channel": "#board"}), to=where)
    assert "Acme" in model.requests[-1].results[0]
    await share(dana, thread)
    assert any(each.is_bot for each in where.messages) == asked_there
    assert ("private conversation" in dana.whispers[-1].text) != asked_there


async def test_the_mark_and_inert_links_follow_a_shared_answer(office, model, dana):
    office.install(payroll)
    answer = "See [this](https://made-up.example/42)."
    thread = await ask_privately(model, dana, Call("payroll", {}), answer=answer)
    await share(dana, thread)
    (post,) = office.general.messages
    assert post.markdown == thread.answers[-1] != answer
    model.will_say("Yes.")
    await dana.says("@Grok really?", Thread(office.general, post.ts))
    assert "web_search" in model.requests[0].tools
    assert "web_search" not in model.requests[-1].tools


async def test_an_erased_answer_cannot_be_shared(office, model, dana):
    thread = await ask_privately(model, dana)
    await dana.clicks("Erase", on=await dana.runs("/grok forget me"))
    await share(dana, thread)
    assert office.general.messages == []
    assert "no longer have that answer" in dana.whispers[-1].text


async def tell(model, person, whom, *first):
    if first:
        model.will(*first)
    model.will_call("send_team_message", channel=whom, message="The review is at 3.")
    model.responder = lambda _: [Say("Over.")]
    return await person.says("@Grok tell them", person.dm)


@pytest.mark.parametrize("form", ["<@{}>", "<@{}|lee>", "{}", "@lee", "Lee", "@LEE"])
async def test_a_colleague_gets_a_message_that_says_from_whom(model, dana, lee, form):
    (card,) = (await tell(model, dana, form.format(lee.id))).cards
    assert "send this to lee?" in card.text.lower()
    assert lee.dm.messages == []
    await dana.clicks("Approve", on=card)
    (message,) = lee.dm.messages
    assert message.markdown == "The review is at 3."
    assert f"Sent for <@{dana.id}>" in message.text


async def test_who_cannot_be_written_to_gets_no_card(office, slack, model, dana):
    office.install(payroll)
    office.user("Zoë Park"), office.user("Zoë Diaz"), office.user("gil", guest=True)
    office.user("old").user.deleted = True
    for whom, words in {
        "@zoë": "2 people go by that name",
        "@nobody": "nobody by that name",
        "@old": "deactivated",
        "@gil": "is a guest",
        office.user("eve", external=True).id: "another organisation",
        f"<@{slack.bot.id}>": "is an app",
    }.items():
        assert (await tell(model, dana, whom, Call("payroll", {}))).cards == []
        assert words in json.loads(model.requests[-1].results[-1])["error"]
    assert (await tell(model, dana, "@gil")).cards
    assert (await tell(model, dana, "zoë park")).cards


async def test_the_recipient_is_checked_again_at_the_click(model, dana, lee):
    (card,) = (await tell(model, dana, "@lee")).cards
    lee.user.deleted = True
    await dana.clicks("Approve", on=card)
    assert lee.dm.messages == []


@pytest.mark.parametrize("in_thread", [True, False])
async def test_the_model_knows_the_message_when_its_recipient_replies(
    office, model, dana, lee, in_thread
):
    office.install(payroll)
    await dana.clicks("Approve", on=(await tell(model, dana, "@lee", Call("payroll", {}))).cards[0])
    model.will_say("Today.")
    await lee.says("which day?", Thread(lee.dm, lee.dm.messages[0].ts) if in_thread else lee.dm)
    heard = "\n".join(each.text for each in model.requests[-1].history)
    assert "The review is at 3." in heard
    assert dana.id in heard
    assert "web_search" not in model.requests[-1].tools


async def test_a_schedule_may_name_its_owner_but_no_colleague(office, model, dana, lee):
    async def schedule(whom):
        model.will_call("create_schedule", task="Say hello.", channel=whom, cron="0 9 * * *")
        model.will_say("Over.")
        return await dana.says("@Grok every day")

    assert (await schedule("@lee")).cards == []
    assert "To reach a colleague" in model.requests[-1].results[0]
    await dana.clicks("Approve", on=(await schedule("@dana")).cards[0])
    model.responder = lambda _: [Say("Hello.")]
    await office.travel_to(office.now() // 86400 * 86400 + 86400 + 9 * 3600 + 1)
    assert dana.dm.messages[-1].markdown == "Hello."


@pytest.fixture
def gate(model):
    """The first question stays at work until this is released."""
    model.will(Say("Noted. "), gate := Gate(), Say("Done."))
    model.responder = lambda _: [Say("Noted.")]
    return gate


@pytest.mark.parametrize("behind", ["thread", "slot", "money"])
async def test_only_a_question_that_waits_gets_a_reaction(office, model, dana, lee, gate, behind):
    if behind == "slot":
        office.configure(limits={"max_concurrent_turns": 1})
    if behind == "money":
        office.configure(limits={"usd_per_day": 1})
    thread = await dana.says("@Grok first", wait=False)
    await gate.reached()
    await lee.says("@Grok second", thread if behind == "thread" else None, wait=False)
    await until(lambda: any(each.reactions for each in office.general.messages))
    gate.release()
    await office.settled()
    await dana.says("@Grok third", thread)
    reacted = [(each.user, each.reactions) for each in office.general.messages if each.reactions]
    assert reacted == [(lee.id, ["eyes"])]


async def test_without_the_scope_a_waiting_question_is_still_answered(
    office, slack, model, dana, gate
):
    slack.scopes.remove("reactions:write")
    thread = await dana.says("@Grok first", wait=False)
    await dana.says("@Grok second", thread, wait=False)
    gate.release()
    await office.settled()
    assert thread.answers == ["Noted. Done.", "Noted."]
    assert not any(each.reactions for each in thread.messages)


async def test_a_thread_in_direct_messages_is_titled_by_its_first_question(slack, model, dana, lee):
    model.responder = lambda _: [Say("Noted.")]
    thread = await dana.says(f"Is <@{lee.id}>\nin today?", dana.dm)
    await dana.says("And tomorrow?", thread)
    long = await dana.says("why " * 100, dana.dm)
    await dana.says("@Grok hello")
    await dana.runs("/grok what is new")
    assert slack.titles[dana.dm.id, thread.ts].lower() == "is @lee in today?"
    assert len(slack.titles[dana.dm.id, long.ts]) == 80
    assert list(slack.titles.values())[2:] == ["what is new"]


async def test_a_thread_whose_stream_began_first_is_titled_too(slack, model, dana, gate):
    thread = await dana.says("take your time", dana.dm, wait=False)
    await until(lambda: thread.replies)
    gate.release()
    await dana.settled()
    assert slack.titles == {(dana.dm.id, thread.ts): "take your time"}


async def test_steps_with_no_words_leave_no_message_above_a_card(model, dana, team):
    call = Call("send_team_message", {"channel": "#team", "message": "Hello."})
    model.will(Search("news"), gate := Gate(), call)
    thread = await dana.says("@Grok look it up, and tell the team", wait=False)
    await until(lambda: thread.replies)
    gate.release()
    await dana.settled()
    assert thread.replies == thread.cards != []


def test_doctor_treats_the_scope_for_reactions_as_optional():
    needed = ["chat:write", "reactions:write"]
    assert not check_scopes(needed, {"chat:write"}).failed
    assert check_scopes(needed, set()).failed
