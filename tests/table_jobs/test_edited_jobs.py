"""An edit to a job's card drafts the job again."""

import pytest

from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.testing.xai import Call, Say
from tests.stored import everything_in, query

JOB = {"file": "firms.csv", "task": "Old.", "columns": [{"name": "size"}]}
FILES = dict.fromkeys(("firms.csv", "pay.csv"), b"name\nzebracorn\nb\nc\nd\n")


@pytest.fixture
def propose(office, model, dana):
    def respond(seen):
        if RECORD not in seen.functions:
            return [Say("Noted.")]
        is_new = any("Newer." in message.text for message in seen.history)
        return [Call(RECORD, {"size": "fresh" if is_new else "stale"})]

    def propose():
        model.will(Call("enrich_table", JOB))
        return dana.says("@Grok add the size", files=FILES)

    office.configure(batch={"pause_seconds": 0.01, "poll_seconds": 0.02})
    model.responder = respond
    return propose


async def test_the_edited_job_is_sampled_run_and_erased(office, slack, propose, dana):
    thread = await propose()
    (card,) = thread.cards
    await dana.edits(card, task="Newer.")
    assert ("fresh" in card.text, "stale" in card.text) == (True, False)
    await dana.clicks("Approve", on=card)
    assert thread.files[-1].content.count(b"fresh") == 4
    assert sorted(query(office.database, "select state from jobs")) == ["cancelled", "done"]
    await slack.delete(thread.messages[0])
    await office.settled()
    assert b"zebracorn" not in everything_in(office.database)


async def test_an_approver_cannot_point_a_job_at_another_file(office, propose, admin):
    office.enable("enrich_table", approval="admin")
    (card,) = (await propose()).cards
    await admin.edits(card, file="pay.csv")
    assert "Only the person who asked" in admin.whispers[-1].text
    assert "pay.csv" not in card.text
