"""A trigger, one event on which it is set off, and the request that answers that event."""

from dataclasses import dataclass
from typing import Literal

from grokdesk.features.triggers.settings import (
    GROUP_MINUTES,
    MAX_ROUNDS_WITH_APPS,
    RUNS_PER_HOUR,
    USD_PER_DAY,
    Senders,
    TriggerEntry,
    emoji_name,
)
from grokdesk.records import HIDDEN, TRIGGERED, Json, Question, ThreadRef
from grokdesk.unattended.jobs import shorten

# The values of TurnRequest.origin, by who set the run off.
BY_PERSON = "trigger_by_person"
BY_APP = "trigger_by_app"  # or by a webhook

RUN_PREFIX = TRIGGERED


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """One from the manifest, or one that was made in Slack."""

    id: str  # its name in the manifest, or else what `id_for_call` gives
    owner: str  # a user id
    task: str
    source: Literal["message", "reaction", "webhook"]
    channel: str = ""  # an id or, in the manifest, a name. A reaction's may be empty
    senders: Senders = "anyone"
    matches: str = ""
    phrases: tuple[str, ...] = ()  # what `matches` finds, if it was asked for in words
    emoji: str = ""
    actions: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    playbook: str = ""
    max_rounds_with_apps: int = MAX_ROUNDS_WITH_APPS
    runs_per_hour: int = RUNS_PER_HOUR
    group_minutes: int = GROUP_MINUTES
    usd_per_day: float = USD_PER_DAY
    made_in: ThreadRef | None = None  # the thread in which it was asked for, if it was
    private: bool = False  # its task was written in a thread with internal data
    paused: str = ""  # why
    failures: int = 0  # since the last run that succeeded

    @property
    def title(self) -> str:
        return shorten(self.task) if self.made_in else self.id

    @classmethod
    def from_entry(cls, name: str, entry: TriggerEntry) -> "Trigger":
        message, reaction = entry.on.message, entry.on.reaction
        return cls(
            id=name,
            owner=entry.owner,
            task=entry.task,
            source="message" if message else "reaction" if reaction else "webhook",
            channel=entry.on.channel,
            senders=message.senders if message else "anyone",
            matches=message.matches if message else "",
            emoji=emoji_name(reaction.emoji) if reaction else "",
            actions=tuple(entry.actions),
            approvers=tuple(entry.approvers),
            max_rounds_with_apps=entry.max_rounds_with_apps,
            playbook=entry.playbook or "",
            runs_per_hour=entry.runs_per_hour,
            group_minutes=entry.group_minutes,
            usd_per_day=entry.usd_per_day,
        )


@dataclass(frozen=True, kw_only=True)
class TriggerEvent:
    """One message, first reaction or webhook delivery."""

    key: str  # the same for every copy of it: "channel:ts", or a delivery's id
    place: ThreadRef  # the thread to answer in. With only a channel, the answer starts a thread
    person: str = ""  # who set it off, whose rights apply. Empty for an app or a webhook
    text: str = ""  # redacted
    ts: str = ""  # of its message
    sender: str = ""  # the app that posted it
    shared: bool = False  # its channel is shared with another organisation
    files: tuple[Json, ...] = ()
    unfurled: tuple[str, ...] = ()  # the messages that it quotes


def id_for_call(call_id: str) -> str:
    """The id of the trigger that a call makes. No name in the manifest has a dot."""
    return f".{call_id[:12]}"


def run_key(trigger_id: str, event_key: str) -> str:
    return f"{RUN_PREFIX}{trigger_id}/{event_key}"


def trigger_of(turn: str) -> str:
    """The id of the trigger whose run this turn is, or ""."""
    return turn.removeprefix(RUN_PREFIX).partition("/")[0] if turn.startswith(RUN_PREFIX) else ""


def run_request(trigger: Trigger, event: TriggerEvent) -> Question:
    key, place = run_key(trigger.id, event.key), event.place
    if not place.thread:
        place = ThreadRef(place.channel, HIDDEN + key.replace(":", "-"))
    return Question(
        key,
        event.person or trigger.owner,
        place,
        key,
        origin=BY_PERSON if event.person else BY_APP,
        text=event.text,
        ts=event.ts,
        shared=event.shared,
        files=event.files,
        unfurled=event.unfurled,
        sender=event.sender,
    )
