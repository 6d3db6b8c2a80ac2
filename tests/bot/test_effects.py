"""An effect happens once, where it was meant to, and only if policy allows it at that moment."""

import pytest

from grokdesk import Context, action
from grokdesk.testing.xai import Call, Say

POST = Call("send_team_message", {"channel": "#team", "message": "Hello."})


@pytest.fixture(autouse=True)
def noted(model):
    model.responder = lambda _: [Say("Noted.")]


def link_to(message):
    return f"https://acme.slack.com/archives/{message.conversation}/p{message.ts.replace('.', '')}"


@pytest.mark.parametrize("edit", [{"enabled": False}, {"approval": "admin"}, {"users": []}])
@pytest.mark.parametrize("waits_for", ["conversations.info", "users.info"])
async def test_policy_is_asked_after_the_last_wait(
    office, slack, model, dana, team, edit, waits_for
):
    model.will(POST)
    (card,) = (await dana.says("@Grok tell the team")).cards
    updating = slack.hold("chat.update")  # the click has then been accepted
    await dana.clicks("Approve", on=card, wait=False)
    await updating.reached()
    look_up = slack.hold(waits_for)
    updating.release()
    await look_up.reached()
    office.configure(actions={"send_team_message": edit})
    look_up.release()
    await office.settled()
    assert team.messages == []
    assert "error" in model.requests[-1].results[0]


async def test_an_action_that_is_switched_off_as_it_works_posts_nothing(office, model, dana, team):
    @action
    async def announce(ctx: Context) -> str:
        """Announce."""
        office.configure(actions={"announce": {"enabled": False}})
        await ctx.workspace.post("#team", "Hello.")
        return "Posted."

    office.install(announce, approval="none")
    model.will(Call("announce"))
    await dana.says("@Grok announce")
    assert team.messages == []
    assert "switched off" in model.requests[-1].results[0]


async def test_a_right_just_lost_is_lost_without_a_card_too(office, model, dana, team):
    office.configure(actions={"send_team_message": {"approval": "none"}})
    await dana.says("@Grok hello")
    office.slack.announces_changes = False
    dana.user.guest = True
    model.will(POST)
    await dana.says("@Grok tell the team")
    assert team.messages == []


@pytest.mark.parametrize("approval", ["none", "requester"])
async def test_the_same_call_twice_in_a_response_has_one_effect(
    office, model, dana, team, approval
):
    office.configure(actions={"send_team_message": {"approval": approval}})
    again = Call(POST.name, {"message": "Hello.", "channel": "team"})
    model.will(POST, again, Call(POST.name, {"channel": "#team", "message": "Bye."}))
    thread = await dana.says("@Grok tell the team")
    for card in thread.cards:
        await dana.clicks("Approve", on=card)
    assert [message.markdown for message in team.messages] == ["Hello.", "Bye."]
    assert len(model.requests[-1].results) == 3
    assert "error" not in str(model.requests[-1].results)


async def test_a_link_to_a_thread_posts_in_that_thread(office, model, dana, lee):
    topic = await lee.says("Who knows?")
    await lee.says("Anyone?", to=topic)
    for linked in topic.messages[:2]:
        model.will(Call(POST.name, {"channel": link_to(linked), "message": "I do."}))
        (card,) = (await dana.says("answer there", to=dana.dm)).cards
        assert "a thread in #general" in card.text
        await dana.clicks("Approve", on=card)
    assert topic.answers == ["I do.", "I do."]
    assert len(office.general.messages) == len(topic.messages)


async def test_a_link_to_a_deleted_message_posts_nowhere(office, slack, model, dana, lee):
    gone = (await lee.says("Oops")).last
    await slack.delete(gone)
    model.will(Call(POST.name, {"channel": link_to(gone), "message": "I do."}))
    assert (await dana.says("answer there", to=dana.dm)).cards == []
    assert "error" in model.requests[-1].results[0]


async def test_a_turn_resumes_when_one_card_is_approved_and_one_expires(office, model, dana, team):
    model.will(POST, Call(POST.name, {"channel": "#team", "message": "Bye."}))
    thread = await dana.says("@Grok tell the team")
    first, second = thread.cards
    await dana.clicks("Approve", on=first)
    await office.travel_to(office.now() + 25 * 3600)
    assert (len(team.messages), thread.answers) == (1, ["Noted."])
    assert "Expired" in second.text
    assert "Nobody decided" in model.requests[-1].results[1]
