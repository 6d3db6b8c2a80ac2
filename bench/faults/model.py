"""The scripted model. It words each attempt differently, and sometimes fails or stalls."""

import random
import re
from collections import Counter

from grpc import StatusCode

from bench.faults import research
from bench.faults.traffic import TRIGGERED, Scenario
from grokdesk.testing.xai import Call, Fail, Part, Pause, Say, Seen

SILENCE_SECONDS = 1.5
FAULTS: dict[str, Part] = {
    "xAI outage": Fail(StatusCode.UNAVAILABLE),
    "xAI rate limit": Fail(StatusCode.RESOURCE_EXHAUSTED),
    "xAI stall": Pause(60),
}
FAULT_RATE = 0.06


def words(scenario: Scenario, attempt: int) -> list[str]:
    return [f"e{scenario.number}a{attempt}w{position}." for position in range(scenario.length)]


class ScriptedModel:
    def __init__(self, scenarios: list[Scenario], seed: int, injected: Counter[str]) -> None:
        self._scenarios = scenarios
        self._seed = seed
        self._injected = injected
        self._attempts = Counter[int]()

    def __call__(self, seen: Seen) -> list[Part]:
        asked = "\n".join(message.text for message in seen.history if message.role == "user")
        scenario = self._scenarios[int(re.findall(r"scenario (\d+)", asked)[-1])]
        self._attempts[scenario.number] += 1
        attempt = self._attempts[scenario.number]
        has_called = any(message.calls for message in seen.history)
        call = None if has_called else _call(scenario)
        parts: list[Part] = [Pause(0.1), call] if call else _answer(scenario, attempt)
        if (step := research.step_of(seen)) is not None:
            research.record(scenario, step)
            parts = [Pause(0.5), research.perform(scenario.number, step)]
        rng = random.Random(f"{self._seed} {scenario.number} {attempt}")
        if rng.random() >= FAULT_RATE:
            return parts
        if step is not None or scenario.kind in TRIGGERED:
            # Only what is retried, so that no error can excuse a missing answer.
            self._injected["xAI outage"] += 1
            parts.insert(0, FAULTS["xAI outage"])
        else:
            fault = rng.choice(list(FAULTS))
            self._injected[fault] += 1
            parts.insert(rng.choice([0, len(parts) // 2]), FAULTS[fault])
        return parts


def _answer(scenario: Scenario, attempt: int) -> list[Part]:
    text, step = words(scenario, attempt), scenario.length // 5
    pieces = (" ".join(text[start : start + step]) + " " for start in range(0, len(text), step))
    return [part for piece in pieces for part in (Pause(0.06), Say([piece]))]


def _call(scenario: Scenario) -> Call | None:
    effect = scenario.effect
    asked, unasked = (Call(name, {"entry": effect}) for name in ("append_entry", "append_unasked"))
    return {
        "post_joined": Call("send_team_message", {"channel": "#joined", "message": effect}),
        "post_unjoined": Call("send_team_message", {"channel": "#unjoined", "message": effect}),
        "report": Call("create_report", {"title": effect, "content": "Findings."}),
        **dict.fromkeys(("entry", "alert", "reaction"), asked),
        **dict.fromkeys(("webhook", "playbook"), unasked),
        "research": research.proposal(scenario.number),
    }.get(scenario.kind)
