"""A short run of the fault harness, and proof that its judge can fail."""

import time

import pytest

from bench.faults.append_entry import EFFECTS_FILE
from bench.faults.judge import judge
from bench.faults.model import words
from bench.faults.traffic import Scenario
from bench.faults.trial import trial
from grokdesk.testing.colleague import Thread
from grokdesk.testing.office import Office


@pytest.mark.timeout(180)  # a failing run waits for the bot before it gives its verdict
@pytest.mark.slow
async def test_nothing_is_lost_or_done_twice_through_kills_and_faults(tmp_path):
    result = await trial(tmp_path, requests=30, kills=2, seed=1)

    assert result.verdict.faults == {}, result.threads
    assert result.verdict.answered_in_full + result.verdict.error_told == 30
    assert result.verdict.effects > 0


WHOLE, REWORDED = (" ".join(words(Scenario(0, "entry"), attempt)) for attempt in (1, 2))
HALF = WHOLE.index("e0a1w20.")
ERROR = "xAI is down or out of reach."


@pytest.mark.parametrize(
    ("fault", "context"),
    [
        (None, {}),
        (None, {"answers": [WHOLE[:HALF], WHOLE[HALF:]]}),
        (None, {"answers": [WHOLE[:HALF]], "notice": ERROR}),
        (None, {"effects": 0, "notice": "? Append entry: outcome unknown"}),
        ("lost", {"answers": []}),
        ("lost", {"answers": [WHOLE[:HALF]]}),
        ("lost", {"answers": [], "notice": "Something went wrong on my side."}),
        ("answered_twice", {"answers": [WHOLE[:HALF], REWORDED]}),
        ("answered_twice", {"notice": ERROR}),
        ("answers_spoiled", {"answers": [WHOLE[:HALF], REWORDED[HALF:]]}),
        ("answers_spoiled", {"answers": [WHOLE.replace("e0a1w7.", "")]}),
        ("effects_repeated", {"effects": 2}),
        ("effects_repeated", {"posts": 1}),
        ("effects_unapproved", {"approved_at": float("inf")}),
        ("effects_missing", {"effects": 0}),
        ("left_open", {"status": "processing"}),
    ],
)
def test_the_judge_finds_each_kind_of_fault_and_no_other(tmp_path, fault, context):
    office = Office(tmp_path)
    slack, general = office.slack, office.general
    root = slack.add_message(slack.add_user("dana"), general, "scenario 0").ts
    scenario = Scenario(0, "entry", Thread(general, root), context.get("approved_at", 0))
    for text in context.get("answers", [WHOLE]):
        slack.add_message(slack.bot, general, thread=root, blocks=[markdown(text)])
    slack.add_message(slack.bot, general, context.get("notice", ""), thread=root)
    for _ in range(context.get("posts", 0)):
        slack.add_message(slack.bot, general, blocks=[markdown(scenario.effect)])
    slack.statuses[general.id, root] = context.get("status", "active")
    line = f"{scenario.effect} {time.time()}\n"
    (tmp_path / EFFECTS_FILE).write_text(line * context.get("effects", 1))

    assert judge(office, [[scenario]]).faults == ({fault: [0]} if fault else {})


def markdown(text):
    return {"type": "markdown", "text": text}
