"""Deep research on the web: its card, its cost, stopping, restarts and erasure."""

import pytest
from grpc import StatusCode

from grokdesk.testing.xai import Fail, Gate, Say, Search, Spend
from tests.research.conftest import PAGES, A, B, answer, claim, progress, report
from tests.stored import everything_in, query

pytestmark = pytest.mark.needs("server_tools")
slow = pytest.mark.slow


async def held_at_b(research, person):
    research.web[B] = [[gate := Gate(), Say("- Late.")]]
    thread = await research.run(person, wait=False)
    await gate.reached()
    return thread, gate


async def test_an_approved_plan_ends_as_an_answer_and_a_report(office, model, research, dana):
    office.configure(
        actions={"deep_research": {"approval": "none"}},
        model={"max_tokens": 500},
        tools={"web_search": {"excluded_domains": ["spam.example"]}},
    )
    research.web[A] = [[Search("a"), Say(f"- A does 9. [x]({PAGES[A]})", sources=[PAGES[A]])]]
    research.report["sections"] = [{"heading": "Speed", "claims": [claim("Both do 9.", 1, 2)]}]
    thread = await research.propose(dana)
    (card,) = thread.cards
    assert all(words in card.text for words in (A, B, "at most $3.00"))
    assert research.asked == []

    await dana.clicks("Approve", on=card)
    assert research.asked == [A, B]
    for seen in research.web_requests:
        assert (seen.is_multi_agent, seen.tools, len(seen.history)) == (True, ["web_search"], 2)
        assert seen.proto.tools[0].web_search.excluded_domains == ["spam.example"]
    assert answer(thread) == f"**Which is faster?**\n\n- A is the faster. [[1]]({PAGES[A]})"
    assert f"- Both do 9. [[1]]({PAGES[A]}) [[2]]({PAGES[B]})" in report(thread)
    assert progress(thread).text == "Research finished. It cost $0.003."
    assert not progress(thread).buttons
    shown = "\n".join(each.text for each in thread.replies)
    assert (shown.count("Started the research"), shown.count("Sent for")) == (1, 0)
    assert query(office.database, "select action from audit where kind = 'tool'") == ["web_search"]
    assert "Which is faster?" in (await dana.runs("/grok reports faster")).text

    await dana.says("@Grok and B?", to=thread)
    assert any("Both do 9." in each.text for each in model.requests[-1].history)


async def test_a_claim_without_a_returned_source_is_set_apart(research, dana):
    found = f"- Real. [s]({PAGES[A]}/)\n- Guessed.\n- Invented. [s](https://made.example/up)"
    research.web[A] = [[Say(found, sources=[PAGES[A]])]]
    real = claim("Real, see https://evil.example/x and [this](https://evil.example/y).", 1)
    research.report = {"answer": [real, claim("Bare."), claim("Misnumbered.", 1, 9)]}
    thread = await research.run(dana, web_questions=[A])

    stated, apart = report(thread).split("## Not verified")
    for text in ("Guessed.", "Invented.", "Bare.", "Misnumbered."):
        assert text in apart
        assert text not in stated + answer(thread) + research.write_ups[0].text
    assert "see `https://evil.example/x` and this." in answer(thread)
    assert "made.example" not in report(thread)


async def test_the_cards_limit_cancels_a_step_and_the_rest_is_delivered(research, dana):
    research.web[B] = [[Spend(0.41), gate := Gate()]]
    thread = await research.run(dana, max_usd=0.5, web_questions=[A, B, "And C?"])
    await gate.cancelled()
    assert research.asked == [A, B]
    assert "A is the faster." in answer(thread)
    assert f"“{B}” It was stopped for its cost." in answer(thread)
    assert "“And C?” The money ran out at the limit on its card, $0.50." in answer(thread)
    assert progress(thread).text == "Research finished in part. It cost $0.412."


@slow
async def test_a_daily_limit_leaves_the_findings_as_they_were_found(office, research, dana):
    office.configure(limits={"usd_per_user_day": 0.3})
    research.web[B] = [[Spend(0.3), Say("- Dear.")]]
    thread = await research.run(dana)
    assert research.write_ups == []
    assert f"A does 9 a second. [[1]]({PAGES[A]})" in answer(thread)
    assert "not written up. The money ran out at dana's daily limit" in answer(thread)


async def test_the_ordinary_model_takes_over_and_a_failed_step_is_named(research, dana):
    missing = [Fail(StatusCode.NOT_FOUND, "Model not found")]
    research.web = {A: [missing], B: [missing, [Fail(StatusCode.DEADLINE_EXCEEDED)]]}
    thread = await research.run(dana)
    assert [each.is_multi_agent for each in research.web_requests] == [True, False] * 2
    assert "A is the faster." in answer(thread)
    assert f"“{B}” Grok took too long" in answer(thread)


@pytest.mark.parametrize(
    "how", ["stop", pytest.param("button", marks=slow), pytest.param("command", marks=slow)]
)
async def test_the_thread_goes_on_and_the_asker_can_stop_it(
    office, slack, research, dana, lee, how
):
    thread, gate = await held_at_b(research, dana)
    assert f"on the web (2 of 2): {B}" in progress(thread).text
    await lee.says("@Grok hello", to=thread, wait=False)
    await slack.until(lambda: thread.answers.count("It will follow.") == 2)
    await lee.clicks("Stop", on=progress(thread), wait=False)
    await slack.until(lambda: lee.whispers)
    assert "Only its owner" in lee.whispers[-1].text

    if how == "button":
        await dana.clicks("Stop", on=progress(thread))
    elif how == "command":
        assert (await dana.runs("/grok stop")).text == "Stopped 1 request."
    else:
        await dana.says("@Grok stop", to=thread)
        assert dana.whispers == []
    await gate.cancelled()
    assert research.write_ups == []
    assert "A does 9 a second." in answer(thread)
    assert f"“{B}” The research was stopped." in answer(thread)
    assert progress(thread).text.startswith("Research stopped.")


async def test_a_restart_repeats_no_finished_step(office, research, dana):
    thread, _ = await held_at_b(research, dana)
    await office.restart()
    await office.settled()
    assert research.asked == [A, B, B]
    assert progress(thread).text.startswith("Research finished.")
    assert "A is the faster." in report(thread)


@slow
async def test_a_restart_during_delivery_pays_for_nothing_again(office, slack, research, dana):
    held = slack.hold("files.completeUploadExternal", after=True)
    thread = await research.run(dana, wait=False)
    await held.reached()
    await office.stop()
    held.release()
    await office.start()
    await office.settled()
    assert (research.asked, len(research.write_ups)) == ([A, B], 1)
    assert "A is the faster." in report(thread)
    assert "A is the faster." in answer(thread)


async def test_deleting_the_question_ends_and_erases_the_run(office, slack, research, dana):
    thread, gate = await held_at_b(research, dana)
    await slack.delete(thread.messages[0])
    await gate.cancelled()
    await office.settled()
    assert (thread.files, research.write_ups) == ([], [])
    assert progress(thread).text == "This research was erased."
    stored = everything_in(office.database)
    assert b"9 a second" not in stored
    assert b"How fast" not in stored


@slow
async def test_forgetting_erases_a_finished_run(office, research, dana):
    await research.run(dana)
    assert b"A is the faster" in everything_in(office.database)
    await dana.clicks("Erase", on=await dana.runs("/grok forget me"))
    assert b"faster" not in everything_in(office.database)


@slow
async def test_a_run_ends_when_its_asker_loses_the_action(office, research, dana):
    thread, gate = await held_at_b(research, dana)
    office.configure(actions={"deep_research": {"users": ["@nobody"]}})
    gate.release()
    await office.settled()
    assert (thread.files, research.write_ups) == ([], [])
    assert "Deep research is not open to this person." in progress(thread).text


async def test_a_plan_that_cannot_run_gets_no_card(office, model, research, dana):
    office.configure(tools={"x_search": {"enabled": False}})
    for plan, reason in [
        ({"web_questions": []}, "plan is empty"),
        ({"max_usd": 4}, "at most $3.00"),
        ({"include_x": True}, "Searching X is not open"),
        ({"knowledge_questions": ["x"]}, "Searching company knowledge is not open"),
    ]:
        assert (await research.propose(dana, **plan)).cards == []
        assert reason in model.requests[-1].results[-1]


@slow
async def test_searches_that_need_an_admin_make_the_card_need_one(office, research, dana, admin):
    office.configure(tools={"web_search": {"approval": "admin"}})
    thread = await research.run(dana)
    assert research.asked == []
    await admin.clicks("Approve", on=thread.cards[0])
    assert research.asked == [A, B]
