"""A trigger in plain words, for its card and the list."""

import re

from grokdesk.features.triggers.records import Trigger
from grokdesk.records import to_ticks, usd

SENDERS = {"apps": "an app", "people": "a person", "anyone": "a person or an app"}
_WORDS = re.compile(r"(?:\(\?i\))?([\w -]+(?:\|[\w -]+)*)")  # a pattern that only lists words
_RIGHTS = {
    "apps": "Those of {owner}, who owns it",
    "people": "Those of the person who posted",
    "anyone": "Those of the person who posted. For an app's message, those of {owner}, who owns it",
}


def when(trigger: Trigger, where: str) -> str:
    """What sets it off in a channel, as the start of a sentence."""
    if trigger.source == "webhook":
        return f"When its webhook is called, for {where}"
    if trigger.source == "reaction":
        return f"When someone reacts with :{trigger.emoji}: in {where}"
    what = ""
    is_plain = _WORDS.fullmatch(trigger.matches)
    if phrases := trigger.phrases or (is_plain[1].split("|") if is_plain else ()):
        what = " something with " + " or ".join(f"“{phrase}”" for phrase in phrases)
    elif trigger.matches:
        what = f" something that fits the pattern “{trigger.matches}”"
    return f"When {SENDERS[trigger.senders]} posts{what} in {where}"


def rights(trigger: Trigger, owner: str) -> str:
    if trigger.source == "reaction":
        return "Those of the person who reacted"
    return _RIGHTS[trigger.senders].format(owner=owner)


def limits(trigger: Trigger) -> str:
    runs = "1 run" if trigger.runs_per_hour == 1 else f"{trigger.runs_per_hour} runs"
    return f"At most {runs} an hour and {usd(to_ticks(trigger.usd_per_day))} a day"
