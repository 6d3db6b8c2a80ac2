import json

import pytest

from grokdesk.demo.model import ScriptedModel
from grokdesk.demo.stories import STORIES, alert, market, research


@pytest.fixture
def play(office, dana):
    async def play(story):
        office.model.responder = ScriptedModel(STORIES)
        office.configure(actions=story.actions)
        thread = None
        for ask in story.asks:
            thread = await dana.says(f"@Grok {ask.text}", to=thread)
        return thread

    return play


async def test_web_and_x_search_lead_to_a_report(play):
    thread = await play(research.STORY)
    (report,) = thread.files
    assert research.PAGE in report.content.decode()
    assert "Searched the web · Searched X · ✓ Made the report" in str(thread.replies)


async def test_code_execution_leads_to_an_alert(play, slack):
    alerts = slack.add_channel("alerts")
    thread = await play(alert.STORY)
    (post,) = alerts.messages
    assert post.markdown == "**Alert:** `failure rate %` is 3.5, above the threshold of 2."
    assert "Ran code · ✓ Sent an alert" in str(thread.replies)


async def test_market_research_is_compared_with_internal_data_in_one_chain(play, office):
    market.make_database(office.folder)
    thread = await play(market.STORY)
    first, _, last, *_ = office.model.requests
    assert "[Chart: Units sold by region (invented)]" in [each.text for each in thread.replies]
    assert json.loads(last.results[0])["rows"] == [[2024, 1000], [2025, 1180]]
    assert any("It grew 12%" in message.text for message in last.earlier)
    assert "web_search" in first.tools
    assert "web_search" not in last.tools
