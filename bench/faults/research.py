"""The model's part in deep research, and a record of the steps that it was asked for."""

import re

from bench.faults.traffic import Scenario
from grokdesk.testing.xai import Call, Part, Say, Seen

WEB_QUESTIONS = 3
WRITING = WEB_QUESTIONS  # the last step
FINDING = "The finding"


def proposal(number: int) -> Call:
    questions = [f"scenario {number} step {step}" for step in range(WEB_QUESTIONS)]
    arguments = {"web_questions": questions, "knowledge_questions": ["ledger"]}
    return Call("deep_research", {"question": f"scenario {number}", **arguments})


def step_of(seen: Seen) -> int | None:
    """Which step of a research this request is, if it is one."""
    if "write_report" in seen.functions:
        return WRITING
    asked = re.fullmatch(r"scenario \d+ step (\d+)", seen.messages[-1].text)
    return int(asked[1]) if asked else None


def perform(number: int, step: int) -> Part:
    if step < WRITING:
        url = f"https://example.com/{step}"
        return Say(f"- Claim {step} of scenario {number}. [source]({url})", sources=[url])
    claims = [{"text": f"Claim {each}.", "sources": [each + 1]} for each in range(WEB_QUESTIONS)]
    answer = [{"text": f"{FINDING}.", "sources": [1]}]
    return Call(
        "write_report", {"answer": answer, "sections": [{"heading": "All", "claims": claims}]}
    )


def record(scenario: Scenario, step: int) -> None:
    if scenario.thread and scenario.thread.files:
        scenario.steps.append(WRITING + 1)  # the delivery, which shows that the last step finished
    scenario.steps.append(step)


def repeats_a_finished_step(scenario: Scenario) -> bool:
    """Steps go in order, so one is known to have finished once a later one was asked for."""
    return scenario.steps != sorted(scenario.steps)
