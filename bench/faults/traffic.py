"""What people ask for, and how they deal with the cards."""

import asyncio
import math
import random
import time
from contextlib import suppress
from dataclasses import dataclass

from grokdesk.testing.colleague import Colleague, Thread

KINDS = {"question": 45, "long": 5, "post_joined": 8, "post_unjoined": 7, "report": 10, "entry": 15}
NEEDS_APPROVAL = {"post_joined", "post_unjoined", "entry"}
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

    @property
    def length(self) -> int:
        return 2500 if self.kind == "long" else 40

    @property
    def effect(self) -> str:
        return f"effect-{self.number}"


def plan(requests: int, rng: random.Random) -> list[list[Scenario]]:
    """Conversations: a scenario each, or a question and its follow-ups."""
    conversations: list[list[Scenario]] = []
    for number, kind in enumerate(rng.choices(list(KINDS), list(KINDS.values()), k=requests)):
        may_follow = conversations and {conversations[-1][0].kind, kind} <= {"question", "long"}
        if not (may_follow and rng.random() < 0.5):
            conversations.append([])
        conversations[-1].append(Scenario(number, kind))
    return conversations


def errors_shown(thread: Thread) -> int:
    return sum(any(error in reply.text for error in MODEL_ERRORS) for reply in thread.replies)


async def converse(person: Colleague, scenarios: list[Scenario], rng: random.Random) -> None:
    """Play one conversation. A time-out ends it, and the judge counts what is missing."""
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            thread = None
            for scenario in scenarios:
                await asyncio.sleep(rng.uniform(0, 0.5))
                question = f"@Grok scenario {scenario.number}"
                scenario.thread = thread = await person.says(question, thread, wait=False)
                if scenario.kind in NEEDS_APPROVAL:
                    await _decide(person, scenario, thread, rng)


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
