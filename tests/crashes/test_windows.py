"""The bot goes down in each window around an effect and a card, and comes back."""

import pytest

from grokdesk import Context, action
from grokdesk.testing.xai import Gate, Say

either_side = pytest.mark.parametrize("slack_did_it", [False, True])


@pytest.fixture
def crash_at(office, slack):
    """Go down while a call to Slack, which `step` leads to, has had no reply."""

    async def crash(method, slack_did_it, step):
        if not slack_did_it:
            slack.fail(method, 503)
        gate = slack.hold(method, after=True)
        result = await step
        await gate.reached()
        await office.stop()
        gate.release()
        await office.start()
        await office.settled()
        assert not slack.open_streams
        assert "processing" not in slack.statuses.values()
        return result

    return crash


@pytest.mark.parametrize(
    ("window", "effects", "receipt"),
    [
        ("before the intent", 1, "✓ Pay: done"),
        ("before the effect", 0, "? Pay: outcome unknown"),
        ("after the effect", 1, "? Pay: outcome unknown"),
        ("after the result", 1, "✓ Pay: done"),
    ],
)
async def test_an_effect_is_never_run_again(office, slack, model, dana, window, effects, receipt):
    paid, gate = [], Gate()

    @action
    async def pay(ctx: Context) -> str:
        """Pay the invoice."""
        if window == "before the effect":
            await gate.hold()
        paid.append(ctx.idempotency_key)
        if window == "after the effect":
            await gate.hold()
        return "Paid."

    office.install(pay)
    model.will_call("pay")
    if window == "after the result":
        model.will(gate)
    model.will_say("That is all.")
    thread = await dana.says("@Grok pay it")
    if window == "before the intent":
        gate = slack.hold("users.info")
    await dana.clicks("Approve", on=thread.last, wait=False)
    await gate.reached()
    await office.stop()
    gate.release()
    await office.start()
    await office.settled()

    assert len(paid) == effects
    assert thread.answers == ["That is all."]
    assert receipt in thread.last.text
    assert ("Outcome unknown" in model.requests[-1].text) == receipt.startswith("?")


@either_side
@pytest.mark.parametrize("method", ["chat.postMessage", "chat.update"])
async def test_a_card_is_posted_once_and_shows_its_verdict(
    crash_at, model, dana, team, method, slack_did_it
):
    model.will_call("send_team_message", channel="#team", message="Lunch.")
    model.responder = lambda _: [Say("Sent.")]  # again, if the crash interrupts it
    if method == "chat.postMessage":
        thread = await crash_at(method, slack_did_it, dana.says("@Grok tell them", wait=False))
        [card] = thread.cards
        await dana.clicks("Approve", on=card)
    else:
        thread = await dana.says("@Grok tell them")
        [card] = thread.cards
        await crash_at(method, slack_did_it, dana.clicks("Deny", on=card, wait=False))

    assert card.buttons == (["Add a reason"] if method == "chat.update" else [])
    assert f"by <@{dana.id}>" in card.text
    assert len(team.messages) == (method == "chat.postMessage")
    assert thread.answers == ["Sent."]


@either_side
@pytest.mark.parametrize("joined", [True, False])
async def test_an_unconfirmed_post_is_looked_for_or_else_reported_as_unknown(
    crash_at, slack, model, dana, joined, slack_did_it
):
    team = slack.add_channel("team", has_bot=joined)
    model.will_call("send_team_message", channel="#team", message="Lunch.")
    model.will_say("That is all.")
    thread = await dana.says("@Grok tell them")

    click = dana.clicks("Approve", on=thread.last, wait=False)
    await crash_at("chat.postMessage", slack_did_it, click)

    assert len(team.messages) == (joined or slack_did_it)
    assert ("✓ Posted in #team" if joined else "? Sending the message") in thread.last.text
    assert thread.answers == ["That is all."]


@either_side
@pytest.mark.parametrize("method", ["upload", "files.completeUploadExternal"])
async def test_a_report_is_uploaded_once(crash_at, model, dana, method, slack_did_it):
    model.will_call("create_report", title="Plan", content="Ship it.")
    model.will_say("Saved.")

    thread = await crash_at(method, slack_did_it, dana.says("@Grok write it up", wait=False))

    assert [file.name for file in thread.files] == ["plan.md"]
    assert thread.answers == ["Saved."]
