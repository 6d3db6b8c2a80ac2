"""Research that also reads company knowledge, which must stay with those who may see it."""

import pytest

from grokdesk.agent.store.transcript import Transcript
from grokdesk.features.research.report import NOTHING
from grokdesk.records import ThreadRef
from grokdesk.testing.xai import Gate
from tests.knowledge.feeding import Indexed, eventually
from tests.research.conftest import A, answer, claim, report
from tests.stored import everything_in, query

pytestmark = pytest.mark.needs("server_tools")
SECRET = "Our throughput is zebracorn."
PLAN = {"web_questions": [A], "knowledge_questions": ["throughput"]}


@pytest.fixture
async def said(office, slack, research, lee):
    office.enable("search_knowledge")
    await Indexed(office).switch_on()
    message = await slack.say(lee.user, office.general, SECRET)
    await Indexed(office).becomes(SECRET)
    research.report = {"answer": [claim("A does 9.", 1), claim("We do zebracorn.", 2)]}
    return message


async def test_the_web_comes_first_and_the_thread_is_marked(office, slack, research, dana, said):
    thread = await research.run(dana, **PLAN)
    (web,), (writing,) = research.web_requests, research.write_ups
    assert "zebracorn" not in web.text
    assert SECRET in writing.text
    assert writing.tools == []
    assert said.ts.replace(".", "") in answer(thread).partition("We do zebracorn. [[2]]")[2]
    assert "lee in #general" in report(thread)
    place = ThreadRef(office.general.id, thread.ts)
    assert (await Transcript(office.bot.services.db).flags(place)).private
    assert "search_knowledge" in query(office.database, "select action from audit")

    await slack.delete(said)
    await office.settled()
    assert not any("zebracorn" in each for each in query(office.database, "select body from items"))


@pytest.mark.parametrize("change", ["guest", pytest.param("deleted", marks=pytest.mark.slow)])
async def test_what_may_no_longer_be_shown_is_left_out(office, slack, research, dana, said, change):
    research.before_writing = [gate := Gate()]
    thread = await research.run(dana, wait=False, **PLAN)
    await gate.reached()
    research.report = {"answer": [claim("A does 9.", 1)]}
    if change == "guest":
        await slack.join(slack.add_user("gus", guest=True), office.general)
    else:
        await slack.delete(said)

        async def is_gone():
            return SECRET not in await Indexed(office).texts()

        await eventually(is_gone)
    gate.release()
    await office.settled()
    assert [SECRET in each.text for each in research.write_ups] == [True, False]
    assert "A does 9." in answer(thread)
    assert "zebracorn" not in answer(thread) + report(thread)
    if change == "deleted":
        await office.bot.services.db.scrub()
        assert b"We do zebracorn" not in everything_in(office.database)


@pytest.mark.slow
async def test_a_marked_threads_card_warns_and_only_its_questions_leave(
    model, research, dana, said
):
    model.will_call("search_knowledge", query="throughput")
    thread = await dana.says("@Grok what do we do?")
    await research.propose(dana, to=thread, question="Is A above zebracorn?", **PLAN)
    assert "This thread holds internal data" in thread.cards[0].text
    await dana.clicks("Approve", on=thread.cards[0])
    assert research.asked == [A]
    assert "zebracorn" not in str(research.web_requests[0].proto)


@pytest.mark.slow
async def test_a_restricted_document_serves_only_those_who_may_read_it(
    office, slack, model, research, dana, lee
):
    slack.add_group("finance", [dana.user])
    (office.folder / "payroll").mkdir()
    (office.folder / "payroll/bonus.md").write_text("# Bonus plan\n\nThe bonus is zebracorn.")
    office.enable("search_knowledge")
    office.configure(knowledge={"sources": {"payroll": {"path": "payroll", "users": ["@finance"]}}})

    async def is_read():
        return await Indexed(office).hits("bonus")

    await eventually(is_read)
    plan = {"web_questions": [], "knowledge_questions": ["bonus"]}
    assert answer(await research.run(lee, **plan)).endswith(NOTHING)
    assert research.write_ups == []

    research.report = {
        "answer": [claim("There is a plan.", 1)],
        "sections": [{"heading": "Size", "claims": [claim("It is zebracorn.", 1)]}],
    }
    thread = await research.run(dana, **plan)
    assert "It is zebracorn. [1: Bonus plan" in report(thread)
    for person, is_told in (dana, True), (lee, False):
        await person.says("@Grok how large?", to=thread)
        assert any("zebracorn" in each.text for each in model.requests[-1].history) == is_told


@pytest.mark.slow
async def test_a_saved_note_can_be_a_source(office, model, research, dana, said):
    office.enable("remember")
    model.will_call("search_knowledge", query="throughput")
    marked = await dana.says("@Grok what do we do?")
    model.will_call("remember", text="The quota is nine.", scope="channel")
    await dana.says("@Grok remember the quota", to=marked)
    await dana.clicks("Approve", on=marked.cards[0])
    research.report = {"answer": [claim("It is nine.", 1)]}
    thread = await research.run(dana, web_questions=[], knowledge_questions=["quota"])
    assert "The quota is nine." in research.write_ups[0].text
    assert "The team's saved notes" in research.write_ups[0].text
    assert "It is nine. [" in answer(thread)
