import grpc
import pytest

from grokdesk import action
from grokdesk.agent.compaction import INSTRUCTIONS
from grokdesk.agent.store.transcript import Transcript
from grokdesk.records import ThreadRef
from grokdesk.testing.xai import Fail, Gate, Say

WINDOW = 6000
PADDING = " word" * 900  # two of these and the offered tools must fit before a summary is due
FULL = Fail(grpc.StatusCode.INVALID_ARGUMENT, "maximum prompt length is 131072")


def is_summary(request):
    return request.messages[0].text.startswith(INSTRUCTIONS[:30])


def scripted(request):
    """Its summaries hold each fruit that they were shown."""
    if not is_summary(request):
        return [Say("Noted.")]
    fruits = [fruit for fruit in ("apple", "pear", "plum") if fruit in request.text]
    return [Say(f"Summary: {' '.join(fruits)}.")]


@pytest.fixture(autouse=True)
def small_window(office, model):
    # Only these are offered, so that a new action does not change what fits.
    offered = {
        "send_team_message",
        "create_report",
        "read_channel",
        "enrich_table",
        "create_schedule",
    }
    off = {
        name: {"enabled": False} for name in office.manifest_file.raw["actions"].keys() - offered
    }
    office.configure(model={"context_tokens": WINDOW}, actions=off)
    model.responder = scripted


@pytest.mark.needs("chains")
async def test_a_long_thread_is_summarised_and_goes_on(office, model, dana):
    @action(read_only=True)
    async def look_up() -> str:
        """Look it up."""
        return "An apple."

    @action
    async def file_ticket() -> str:
        """File a ticket."""
        return "Filed IT-7."

    office.install(look_up)
    office.install(file_ticket)
    model.will_call("look_up")
    model.will_call("file_ticket")
    thread = await dana.says(f"@Grok first{PADDING}")
    (card,) = thread.cards
    await dana.says(f"@Grok pear{PADDING}", to=thread)
    await dana.says("@Grok plum", to=thread)
    assert not any(map(is_summary, model.requests))
    model.will(FULL)
    await dana.says("@Grok and now?", to=thread)

    summaries, fresh = list(filter(is_summary, model.requests)), model.requests[-1]
    assert all(not each.proto.tools and len(each.text) < WINDOW * 3 for each in summaries)
    assert (fresh.previous_response_id, "web_search" in fresh.tools) == ("", False)
    assert "Summary: apple pear." in fresh.messages[1].text
    assert ("plum" in fresh.text, PADDING in fresh.text) == (True, False)
    assert thread.last.markdown == "Noted."
    assert "older part was summarised" in thread.last.text
    marks = await Transcript(office.bot.services.db).flags(
        ThreadRef(thread.conversation.id, thread.ts)
    )
    assert marks.private

    await dana.clicks("Approve", on=card)
    assert model.requests[-1].previous_response_id == fresh.id
    assert model.requests[-1].text.count("Filed IT-7.") == 1
    assert "summarised" not in thread.last.text


async def test_it_is_done_ahead_of_a_refusal_and_by_halves_if_need_be(office, model, dana):
    thread = await dana.says(f"@Grok apple{PADDING * 2} pear")
    model.will(FULL)
    await dana.says(f"@Grok next{PADDING * 2}", to=thread)
    assert [is_summary(each) for each in model.requests] == [False, True, True, True, False]
    assert "Summary: apple pear." in model.requests[-1].text

    await dana.says(f"@Grok plum{PADDING * 4}", to=thread)
    assert "too long for Grok, even without the earlier" in thread.last.text
    await dana.says("@Grok sorry", to=thread)
    (rebuilt,) = model.requests[5:]
    assert ("Summary: apple pear." in rebuilt.text, "plum" in rebuilt.text) == (True, False)


@pytest.mark.every_way
async def test_a_summary_goes_to_the_channels_model_by_the_chosen_way(office, model, dana, way):
    office.configure(channels={"general": {"model": "grok-other"}})
    thread = await dana.says(f"@Grok apple{PADDING * 2}")
    await dana.says(f"@Grok next{PADDING * 2}", to=thread)
    assert [is_summary(each) for each in model.requests] == [False, True, False]
    sent = {(each.proto.model, each.proto.store_messages) for each in model.requests}
    assert sent == {("grok-other", way == "stored")}
    assert "Summary: apple." in model.requests[-1].text


async def test_a_summary_is_paid_for_within_the_limits(office, model, dana):
    thread = await dana.says(f"@Grok apple{PADDING * 2}")
    model.will(Say("Summary."), usd=1)
    await dana.says(f"@Grok next{PADDING * 2}", to=thread)
    assert is_summary(model.requests[-1])
    assert "limit for one question" in thread.last.text


@pytest.mark.parametrize("how", ["forget", "delete", "delete meanwhile"])
async def test_erasing_drops_the_summary(slack, model, dana, lee, how):
    thread = await dana.says("@Grok pear")
    await lee.says(f"@Grok apple{PADDING * 2}", to=thread)
    question, gate = thread.messages[2], Gate()
    model.will(gate, Say("Summary: apple pear."))
    await dana.says(f"@Grok next{PADDING * 2}", to=thread, wait=False)
    await gate.reached()
    if how == "delete meanwhile":
        await slack.delete(question)
    gate.release()
    await dana.settled()
    if how == "delete":
        await slack.delete(question)
    if how == "forget":
        confirmation = await lee.runs("/grok forget me")
        await lee.clicks(confirmation.buttons[0], on=confirmation)
    await dana.says("@Grok and now?", to=thread)
    known = " ".join(message.text for message in model.requests[-1].history)
    assert ("pear" in known, "apple" in known) == (True, False)


async def test_a_summary_that_was_cut_short_is_not_saved(model, dana):
    thread = await dana.says(f"@Grok apple{PADDING * 2}")
    for _ in range(2):
        model.will(Say("Half a summ"), finish="REASON_MAX_LEN")
    await dana.says(f"@Grok next{PADDING * 2}", to=thread)
    assert "did not summarise" in thread.last.text
    await dana.says("@Grok and now?", to=thread)
    assert "Summary: apple." in model.requests[-1].text
    assert not any("Half a summ" in each.text for each in model.requests)


@pytest.mark.every_way
async def test_another_servers_refusal_for_size_is_met_with_a_summary(model, dana):
    thread = await dana.says("@Grok apple")
    await dana.says(f"@Grok pear{PADDING}", to=thread)
    refusal = Fail(grpc.StatusCode.INVALID_ARGUMENT, "exceed_context_size_error")
    model.responder = lambda seen: (
        scripted(seen) if is_summary(seen) or "Summary:" in seen.text else [refusal]
    )
    await dana.says("@Grok and now?", to=thread)
    assert thread.answers == ["Noted."] * 3
    assert "Summary: apple pear." in model.requests[-1].text
