"""A short run of the fault harness, and proof that its judge can fail."""

import time

import pytest

from bench.faults.append_entry import EFFECTS_FILE
from bench.faults.judge import judge
from bench.faults.model import words
from bench.faults.openings import Traces
from bench.faults.research import FINDING
from bench.faults.traffic import NEEDS_APPROVAL, Scenario
from bench.faults.trial import trial
from grokdesk.testing.colleague import Thread
from grokdesk.testing.office import Office
from grokdesk.testing.slack import File


@pytest.mark.timeout(180)  # a failing run waits for the bot before it gives its verdict
@pytest.mark.slow
async def test_nothing_is_lost_or_done_twice_through_kills_and_faults(tmp_path):
    result = await trial(tmp_path, requests=30, kills=2, seed=1)

    assert result.verdict.faults == {}, result.threads
    assert result.verdict.answered_in_full + result.verdict.error_told == 30
    assert result.verdict.effects > 0
    assert result.verdict.research_steps > 0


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


@pytest.mark.parametrize("kind", ["alert", "reaction", "webhook", "playbook"])
@pytest.mark.parametrize(
    ("fault", "runs", "effects"),
    [
        (None, 1, 1),
        ("lost", 0, 1),
        ("answered_twice", 2, 1),
        ("effects_repeated", 1, 2),
        ("effects_missing", 1, 0),
    ],
)
def test_the_judge_finds_an_occasion_that_did_not_run_once(tmp_path, kind, fault, runs, effects):
    office = Office(tmp_path)
    slack, general = office.slack, office.general
    if kind in NEEDS_APPROVAL:
        root = slack.add_message(slack.app("monitor"), general, "scenario 0").ts
        scenario = Scenario(0, kind, Thread(general, root), approved_at=0)
    else:
        root, scenario = None, Scenario(0, kind, Traces(general, "", 0))
    for text in [WHOLE, REWORDED][:runs]:
        if kind == "playbook":  # each run begins a thread of its own
            root = slack.add_message(slack.bot, general, "ledger scenario 0").ts
        slack.add_message(slack.bot, general, thread=root, blocks=[markdown(text)])
    (tmp_path / EFFECTS_FILE).write_text(f"{scenario.effect} {time.time()}\n" * effects)

    assert judge(office, [[scenario]]).faults == ({fault: [0]} if fault else {})


@pytest.mark.parametrize(
    ("fault", "context"),
    [
        (None, {}),
        (None, {"steps": [0, 1, 1, 2, 3]}),
        ("research_paid_twice", {"steps": [0, 1, 0, 1, 2, 3]}),
        ("lost", {"answers": 0}),
        ("answered_twice", {"answers": 2}),
        ("effects_repeated", {"reports": 2}),
        ("effects_missing", {"reports": 0}),
        ("effects_missing", {"steps": [0, 1, 3]}),
        ("effects_unapproved", {"approved_at": float("inf")}),
    ],
)
def test_the_judge_finds_each_fault_of_research(tmp_path, fault, context):
    office = Office(tmp_path)
    slack, general = office.slack, office.general
    root = slack.add_message(slack.add_user("dana"), general, "scenario 0").ts
    steps, approved_at = context.get("steps", [0, 1, 2, 3]), context.get("approved_at", 0)
    scenario = Scenario(0, "research", Thread(general, root), approved_at, steps)
    for text in [WHOLE, *[FINDING] * context.get("answers", 1)]:
        slack.add_message(slack.bot, general, thread=root, blocks=[markdown(text)])
    for _ in range(context.get("reports", 1)):
        slack.add_message(slack.bot, general, thread=root, files=[File("F1", "a.md", "A", b"")])
    (tmp_path / EFFECTS_FILE).touch()

    assert judge(office, [[scenario]]).faults == ({fault: [0]} if fault else {})


def markdown(text):
    return {"type": "markdown", "text": text}
