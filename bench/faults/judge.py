"""The verdict, from what people see in Slack and the effects file. It never reads the database."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, fields
from math import inf

from bench.faults.append_entry import EFFECTS_FILE
from bench.faults.model import words
from bench.faults.research import FINDING, WRITING, repeats_a_finished_step
from bench.faults.traffic import ACTS_UNASKED, NEEDS_APPROVAL, Scenario, errors_shown
from grokdesk.testing.colleague import Thread
from grokdesk.testing.office import Office

OUTCOME_UNKNOWN = "cannot tell whether it went through", "outcome unknown"
_WORD = re.compile(r"e(\d+)a(\d+)w(\d+)\.")


@dataclass
class Verdict:
    """Each list holds the numbers of the scenarios at fault."""

    lost: list[int] = field(default_factory=list)
    answered_twice: list[int] = field(default_factory=list)
    answers_spoiled: list[int] = field(default_factory=list)
    effects_repeated: list[int] = field(default_factory=list)
    effects_unapproved: list[int] = field(default_factory=list)
    effects_missing: list[int] = field(default_factory=list)
    research_paid_twice: list[int] = field(default_factory=list)
    left_open: list[int] = field(default_factory=list)  # a stream, a status or a card
    answered_in_full: int = 0
    error_told: int = 0
    effects: int = 0
    outcome_unknown: int = 0
    research_steps: int = 0
    research_steps_retried: int = 0  # after a kill or an outage cut them off

    @property
    def faults(self) -> dict[str, list[int]]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value and isinstance(value, list)}


def judge(office: Office, conversations: list[list[Scenario]]) -> Verdict:
    verdict, effects = Verdict(), _effects(office)
    for scenarios in conversations:
        first = scenarios[0]
        if (thread := first.thread) is None:
            verdict.lost += [scenario.number for scenario in scenarios]
            continue
        is_answered = _judge_answers(verdict, thread, scenarios)
        if first.kind == "research":
            _judge_research(verdict, thread, first)
        else:
            _judge_effect(verdict, thread, first, effects[first.effect], is_answered)
        statuses = [office.slack.status(thread.conversation, each.ts) for each in thread.messages]
        is_running = any(reply.streaming or "Stop" in reply.buttons for reply in thread.replies)
        if "processing" in statuses or thread.cards or is_running:
            verdict.left_open.append(first.number)
    return verdict


def _judge_answers(verdict: Verdict, thread: Thread, scenarios: list[Scenario]) -> bool:
    """Each scenario has its whole answer, or else the start of it and one error."""
    text = "".join("".join(each for each in thread.answers if FINDING not in each).split())
    unanswered = []
    for scenario in scenarios:
        said = [word for word in _WORD.finditer(text) if int(word[1]) == scenario.number]
        meant = words(scenario, int(said[0][2])) if said else []
        if sum(word[3] == "0" for word in said) > 1:
            verdict.answered_twice.append(scenario.number)
        elif [word[0] for word in said] != meant[: len(said)] or _WORD.sub("", text):
            verdict.answers_spoiled.append(scenario.number)
        elif len(said) < scenario.length:
            unanswered.append(scenario.number)
        else:
            verdict.answered_in_full += 1
    errors = errors_shown(thread)
    cards = sum("Asked by <@" in reply.text for reply in thread.replies)
    verdict.error_told += errors
    verdict.lost += unanswered[errors:]
    if errors > len(unanswered) or cards > 1:
        verdict.answered_twice.append(scenarios[0].number)
    return not unanswered


def _judge_effect(
    verdict: Verdict, thread: Thread, scenario: Scenario, times: list[float], is_answered: bool
) -> None:
    is_unknown = any(said in reply.text for reply in thread.replies for said in OUTCOME_UNKNOWN)
    is_due = scenario.approved_at < inf or (scenario.kind in ACTS_UNASKED and is_answered)
    verdict.effects += len(times)
    verdict.outcome_unknown += is_unknown
    if len(times) > 1:
        verdict.effects_repeated.append(scenario.number)
    if scenario.kind in NEEDS_APPROVAL and any(time < scenario.approved_at for time in times):
        verdict.effects_unapproved.append(scenario.number)
    if is_due and not times and not is_unknown:
        verdict.effects_missing.append(scenario.number)


def _judge_research(verdict: Verdict, thread: Thread, scenario: Scenario) -> None:
    """Once approved, it takes every step, and ends as one short answer and one report."""
    steps, number = set(scenario.steps), scenario.number
    answers = sum(FINDING in reply.text for reply in thread.replies)
    verdict.research_steps += len(steps)
    verdict.research_steps_retried += len(scenario.steps) - len(steps)
    verdict.effects += len(thread.files)
    if repeats_a_finished_step(scenario):
        verdict.research_paid_twice.append(number)
    if answers > 1:
        verdict.answered_twice.append(number)
    if len(thread.files) > 1:
        verdict.effects_repeated.append(number)
    if scenario.approved_at == inf:
        verdict.effects_unapproved += [number] if steps else []
    elif not answers:
        verdict.lost.append(number)
    elif not thread.files or len(steps) <= WRITING:
        verdict.effects_missing.append(number)


def _effects(office: Office) -> defaultdict[str, list[float]]:
    """When each effect happened: a post outside any thread, an upload, or a line in the file."""
    times = defaultdict(list)
    for conversation in office.slack.conversations.values():
        for message in conversation.messages:
            if message.is_bot and not message.thread:
                times[message.markdown].append(float(message.ts))
            for file in message.files:
                times[file.name.removesuffix(".md")].append(float(message.ts))
    for line in (office.folder / EFFECTS_FILE).read_text().splitlines():
        effect, time = line.split()
        times[effect].append(float(time))
    return times
