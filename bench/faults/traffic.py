"""What people ask for, and how they deal with the cards."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from grokdesk.testing.colleague import Colleague, Thread

KINDS = {"question": 45, "long": 5, "post_joined": 8, "post_unjoined": 7, "report": 10, "entry": 15}
KINDS |= {"alert": 6, "reaction": 6, "webhook": 6, "playbook": 6, "research": 6}
NEEDS_APPROVAL = {"post_joined", "post_unjoined", "entry", "alert", "reaction", "research"}
ACTS_UNASKED = {"report", "webhook", "playbook"}
TRIGGERED = {"alert", "reaction", "webhook"}
# What the thread is told after the faults that the scripted model suffers. No other error will do.
MODEL_ERRORS = "xAI is down", "its rate limit", "Grok went silent"
PATIENCE_SECONDS = 120


@dataclass
class Scenario:
    """One request. Its number is in its question, every word of its answer, and its effect."""

    number: int
    kind: str
    thread: Thread | None = None  # once Slack has the bot's acknowledgement
    approved_at: float = math.inf
    steps: list[int] = field(default_factory=list)  # of research, as the model was asked for them

    @property
    def length(self) -> int:
        return 2500 if self.kind == "long" else 40

    @property
    def effect(self) -> str:
        return f"effect-{self.number}"


# Sets a scenario off, and returns who may decide its card.
Begin = Callable[[Scenario, Colleague, random.Random], Awaitable[Colleague]]


def plan(requests: int, rng: random.Random) -> list[list[Scenario]]:
    """Conversations: a scenario each, or a question and its follow-ups. Every kind comes up."""
    conversations: list[list[Scenario]] = []
    kinds = [*KINDS, *rng.choices(list(KINDS), list(KINDS.values()), k=requests)][:requests]
    for number, kind in enumerate(kinds):
        may_follow = conversations and {conversations[-1][0].kind, kind} <= {"question", "long"}
        if not (may_follow and rng.random() < 0.5):
            conversations.append([])
        conversations[-1].append(Scenario(number, kind))
    return conversations


def errors_shown(thread: Thread) -> int:
    return sum(any(error in reply.text for error in MODEL_ERRORS) for reply in thread.replies)


async def converse(
    begin: Begin, person: Colleague, scenarios: list[Scenario], rng: random.Random
) -> None:
    """Play one conversation. A time-out ends it, and the judge counts what is missing."""
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            thread = None
            for scenario in scenarios:
                await asyncio.sleep(rng.uniform(0, 0.5))
                scenario.thread = thread
                approver = await begin(scenario, person, rng)
                thread = scenario.thread
                if thread and scenario.kind in NEEDS_APPROVAL:
                    await _decide(approver, scenario, thread, rng)


async def _decide(
    person: Colleague, scenario: Scenario, thread: Thread, rng: random.Random
) -> None:
    await person.slack.until(lambda: thread.cards or errors_shown(thread), 2 * PATIENCE_SECONDS)
    for card in thread.cards:
        approves = rng.random() < 0.85
        button = card.button("Approve" if approves else "Deny")
        await asyncio.sleep(rng.uniform(0, 0.3))
        if approves:
            scenario.approved_at = time.time()
        clicks = (person.clicks(button, card, wait=False) for _ in range(rng.choice([1, 1, 2])))
        await asyncio.gather(*clicks)
