"""The steps of `grokdesk doctor --live`. Here a fallback counts as a failure."""

import pytest

from grokdesk.setup.live.check import model_steps, slack_steps
from grokdesk.setup.live.steps import attempt


async def run(steps):
    findings = [await attempt(subject, step) for subject, step in steps.items()]
    assert [each for each in findings if each.status in ("warn", "FAIL")] == []
    if left_out := [each for each in findings if each.status == "skip"]:
        pytest.skip(f"the others passed, but for {left_out}")


async def test_the_model_answers_searches_calls_and_continues(grok):
    await run(model_steps(grok))
    assert len(grok.pieces) > 1


async def test_slack_takes_a_status_a_stream_a_card_and_a_file(chat):
    steps = slack_steps(chat, ["One, two, three."])
    del steps["channel"]  # the fixture has run it
    await run(steps)
    assert "One, two, three." in str(await chat.messages())
