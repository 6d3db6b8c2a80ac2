"""The verdict, from what people see in Slack and the effects file. It never reads the database."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, fields
from math import inf

from bench.faults.append_entry import EFFECTS_FILE
from bench.faults.model import words
from bench.faults.traffic import NEEDS_APPROVAL, Errand, errors_told
from grokdesk.testing.colleague import Thread
from grokdesk.testing.office import Office

_WORD = re.compile(r"e(\d+)a(\d+)w(\d+)\.")


@dataclass
class Verdict:
    """Each list holds the numbers of the errands at fault."""

    lost: list[int] = field(default_factory=list)
    answered_twice: list[int] = field(default_factory=list)
    answers_spoiled: list[int] = field(default_factory=list)
    effects_repeated: list[int] = field(default_factory=list)
    effects_unapproved: list[int] = field(default_factory=list)
    effects_missing: list[int] = field(default_factory=list)
    left_open: list[int] = field(default_factory=list)  # a stream, a status or a card
    answered_in_full: int = 0
    error_told: int = 0
    effects: int = 0
    outcome_unknown: int = 0

    @property
    def faults(self) -> dict[str, list[int]]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value and isinstance(value, list)}


def judge(office: Office, conversations: list[list[Errand]]) -> Verdict:
    verdict, effects = Verdict(), _effects(office)
    for errands in conversations:
        first = errands[0]
        if (thread := first.thread) is None:
            verdict.lost += [errand.number for errand in errands]
            continue
        is_answered = _judge_answers(verdict, thread, errands)
        _judge_effect(verdict, thread, first, effects[first.effect], is_answered)
        is_working = office.slack.status(thread.conversation, thread.ts) == "processing"
        if is_working or thread.cards or any(reply.streaming for reply in thread.replies):
            verdict.left_open.append(first.number)
    return verdict


def _judge_answers(verdict: Verdict, thread: Thread, errands: list[Errand]) -> bool:
    """Each errand has its whole answer, or else the start of it and one error."""
    text = "".join("".join(thread.answers).split())
    unanswered = []
    for errand in errands:
        said = [word for word in _WORD.finditer(text) if int(word[1]) == errand.number]
        meant = words(errand, int(said[0][2])) if said else []
        if sum(word[3] == "0" for word in said) > 1:
            verdict.answered_twice.append(errand.number)
        elif [word[0] for word in said] != meant[: len(said)] or _WORD.sub("", text):
            verdict.answers_spoiled.append(errand.number)
        elif len(said) < errand.length:
            unanswered.append(errand.number)
        else:
            verdict.answered_in_full += 1
    errors = errors_told(thread)
    cards = sum(reply.raw_text.startswith("Approval for") for reply in thread.replies)
    verdict.error_told += errors
    verdict.lost += unanswered[errors:]
    if errors > len(unanswered) or cards > 1:
        verdict.answered_twice.append(errands[0].number)
    return not unanswered


def _judge_effect(
    verdict: Verdict, thread: Thread, errand: Errand, times: list[float], is_answered: bool
) -> None:
    is_unknown = any(re.search(r"\? `\w+`", reply.text) for reply in thread.replies)
    is_due = errand.approved_at < inf or (errand.kind == "report" and is_answered)
    verdict.effects += len(times)
    verdict.outcome_unknown += is_unknown
    if len(times) > 1:
        verdict.effects_repeated.append(errand.number)
    if errand.kind in NEEDS_APPROVAL and any(time < errand.approved_at for time in times):
        verdict.effects_unapproved.append(errand.number)
    if is_due and not times and not is_unknown:
        verdict.effects_missing.append(errand.number)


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
