import pytest

from grokdesk.demo.model import NO_SCRIPT, ScriptedModel
from grokdesk.demo.stories import STORIES, football

RESEARCH, REPORT = (f"@Grok {ask.text}" for ask in football.STORY.asks)


@pytest.fixture(autouse=True)
def scripted(model):
    model.responder = ScriptedModel(STORIES)


@pytest.mark.parametrize("text", ["@Grok who won Ligue 1 in 1998?", f"{RESEARCH} in Dutch", REPORT])
async def test_free_text_and_a_follow_up_to_nothing_get_no_pretend_answer(dana, text):
    thread = await dana.says(text)
    (answer,) = thread.answers
    assert answer.startswith(NO_SCRIPT)
    assert thread.cards == thread.files == []


async def test_it_does_not_claim_a_post_that_was_denied(dana, team):
    thread = await dana.says(RESEARCH)
    await dana.clicks("Deny", on=thread.cards[0])
    (answer,) = thread.answers
    assert "did not go through" in answer
    assert team.messages == []


async def test_it_names_a_tool_that_is_switched_off(office, dana):
    office.configure(tools={"web_search": {"enabled": False}})
    thread = await dana.says(RESEARCH)
    assert thread.answers == ["My script needs `web_search`, which I was not offered."]
