"""Requests in the journal, and calls to actions."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from grokdesk.records.attachments import Attachment
from grokdesk.records.places import ThreadRef

Json = dict[str, Any]
Approval = Literal["none", "requester", "admin"]


@dataclass(frozen=True)
class Request:
    """One piece of work in the journal."""

    key: str  # supplied by its source, so that a second copy is recognised
    kind: str  # picks the handler
    user: str
    place: ThreadRef
    text: str = ""
    turn: str = ""  # the key of the question that it works on; such requests run in thread order
    details: Json = field(default_factory=dict)
    due_at: float = 0
    # Whoever holds this URL can post as the bot, so it is never stored.
    reply_url: str = field(default="", repr=False)
    is_first_attempt: bool = (
        False  # never stored either: no earlier attempt has left anything behind
    )

    @property
    def opens_thread(self) -> bool:
        return self.details.get("ts") in (None, self.place.thread)

    @property
    def setting(self) -> Json:
        """The details that hold for its whole turn, and so after a card too."""
        return {name: True for name in ("unattended", "watch") if self.details.get(name)}


class CallState(StrEnum):
    NEW = "new"
    AWAITING = "awaiting"
    DECIDED = "decided"
    RUNNING = "running"
    FINISHED = "finished"


class Outcome(StrEnum):
    DONE = "done"
    FAILED = "failed"
    REFUSED = "refused"
    DENIED = "denied"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"
    UNKNOWN = "outcome unknown"
    DUPLICATE = "duplicate"  # its response held the same call twice, and the first one stands


@dataclass(frozen=True)
class Call:
    """A call to an action, from the model's asking to its one result."""

    id: str
    place: ThreadRef
    turn: str
    request: str  # the request that is to settle it
    user: str
    name: str
    arguments: str  # JSON: as the model wrote it, then exactly as the card showed it
    model_id: str
    ticks: int = 0  # the cost of the model request that made the call
    setting: Json = field(default_factory=dict)  # that of its request
    state: CallState = CallState.NEW
    approval: Approval = "none"  # whose approval its card asked for
    shown: Json = field(default_factory=dict)  # the card's text for each argument
    expires_at: float = 0
    decided_by: str = ""
    approved: bool = False
    outcome: Outcome | None = None
    result: str = ""
    detail: str = ""  # what the action adds to the receipt
    sources: tuple[str, ...] = ()
    private: bool = False
    attachments: tuple[Attachment, ...] = ()  # until the transcript has them
    response: str = ""  # the same for all the calls that the model made together
    is_effect: bool = False  # it began to run, and forgetting cannot undo it

    @property
    def had_effect(self) -> bool:
        return self.is_effect and self.outcome in (Outcome.DONE, Outcome.UNKNOWN)


@dataclass(frozen=True)
class Report:
    key: str
    place: ThreadRef
    turn: str
    user: str
    title: str
    content: str
    tags: tuple[str, ...]
    created_at: float
