"""A message's events can each reach another replica."""

import pytest

from grokdesk.testing.xai import Gate, Say
from tests.bot.test_edits import a_file, known, twins

pytestmark = pytest.mark.postgres


async def test_a_twin_and_an_edit_reach_the_other_replica(office, slack, model, dana, pair):
    thread, bare, whole = twins(slack, dana, **a_file(slack))
    model.will(Say("NullProgress."), gate := Gate())
    model.responder = lambda seen: [Say("Seen.")]
    pair[0].receives()
    await slack.deliver("events_api", bare)
    await gate.reached()
    pair[1].receives()
    await slack.deliver("events_api", whole)
    await office.settled()
    assert [reply.markdown for reply in thread.replies] == ["Seen."]
    assert "the-content" in known(model)

    await slack.edit(thread.messages[0], f"<@{slack.bot.id}> translate this")
    pair[0].receives()
    await dana.says("@Grok again", thread)
    assert ("read this" in known(model), "translate this" in known(model)) == (False, True)
    assert thread.answers == ["Seen.", "Seen."]
