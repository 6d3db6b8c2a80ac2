"""The scripted model's answers in these stories follow what the bot really finds."""

import pytest

from grokdesk.demo.company import wait_until_indexed
from grokdesk.demo.stories import knowledge

pytestmark = pytest.mark.slow

VPN, REFUNDS = (f"@Grok {ask.text}" for ask in knowledge.SEARCH.asks)


async def test_the_answer_quotes_and_cites_the_thread_as_it_now_is(studio):
    dana, slack = studio.people["admin"], studio.slack
    await wait_until_indexed(studio.office)
    (channel,) = (each for each in slack.conversations.values() if each.name == "it-help")
    question, fix = channel.messages[:2]
    await slack.edit(fix, "Turn it off and on again.")
    thread = await dana.says(VPN)
    assert "> Turn it off and on again." in thread.answers[0]
    assert f"/p{fix.ts.replace('.', '')}" in thread.answers[0]
    await dana.says(REFUNDS, to=thread)
    assert "(https://example.com/handbook/refunds.md)" in thread.answers[1]

    await slack.delete(question)
    await slack.delete(fix)
    assert (await dana.says(VPN)).answers == [knowledge.NOTHING_FOUND]


async def test_the_note_is_used_once_it_is_saved_and_in_its_own_words(studio):
    dana, sam = studio.people["admin"], studio.people["member"]
    question = f"@Grok {knowledge.RECALL.asks[0].text}"
    assert (await sam.says(question)).answers == [knowledge.NO_NOTE]
    thread = await dana.says(f"@Grok {knowledge.NOTE.asks[0].text}")
    await dana.edits(thread.cards[0], text="Our fiscal year starts in May.")
    await dana.clicks("Approve", on=thread.cards[0])
    (answer,) = (await sam.says(question)).answers
    assert answer.startswith("Our fiscal year starts in May.")
