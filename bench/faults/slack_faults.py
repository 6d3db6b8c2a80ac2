"""Faults at Slack: errors, lost replies, duplicates and dropped sockets."""

import asyncio
import random
from collections import Counter

from grokdesk.records import Json
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.slack.faults import LOST_REPLY, Fault

FAULTS = {
    "Slack 429": Fault(429, retry_after=1),
    "Slack 500": Fault(500),
    "Slack 503": Fault(503),
    "lost reply": LOST_REPLY,
}
# A 429 holds back every call of its method for a second, so it is the rarest.
WEIGHTS = 1, 4, 4, 10
FAULT_RATE = 0.04
TICK_SECONDS = 0.1


async def inject_slack_faults(
    slack: SlackStandIn, rng: random.Random, injected: Counter[str], seconds: float
) -> None:
    """Disrupt calls, deliveries, streams and sockets for `seconds`, or until cancelled."""

    def pick_fault(method: str) -> Fault | None:
        if rng.random() >= FAULT_RATE:
            return None
        [name] = rng.choices(list(FAULTS), WEIGHTS)
        injected[name] += 1
        return FAULTS[name]

    slack.chaos = pick_fault
    try:
        for _ in range(int(seconds / TICK_SECONDS)):
            await asyncio.sleep(TICK_SECONDS)
            if slack.connected:
                await _disturb(slack, rng, injected)
    finally:
        slack.heal()


async def _disturb(slack: SlackStandIn, rng: random.Random, injected: Counter[str]) -> None:
    if slack.open_streams and rng.random() < 0.2:
        slack.close_stream(rng.choice(list(slack.open_streams.values())))
        injected["expired stream"] += 1
    if rng.random() < 0.02:
        await slack.drop_sockets(abruptly=rng.random() < 0.3)
        injected["dropped socket"] += 1
    elif requests := [
        delivery
        for delivery in slack.deliveries[-500:]
        if delivery.kind == "interactive" or _is_occasion(delivery.payload.get("event", {}))
    ]:
        await slack.deliver(*rng.choice(requests), retry=1, timeout=TICK_SECONDS)
        injected["duplicate delivery"] += 1


def _is_occasion(event: Json) -> bool:
    """A mention, a reaction or an alert."""
    return event.get("type") in ("app_mention", "reaction_added") or "attachments" in event
