"""The plain data that every layer shares."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

Json = dict[str, Any]
Approval = Literal["none", "requester", "admin"]

HIDDEN = "~"  # begins the name of a conversation that has no thread in the chat

# xAI reports cost in these units. Whole numbers add up exactly, so they are what we store.
TICKS_PER_USD = 10**10


@lru_cache
def to_ticks(dollars: float) -> int:
    return int(Decimal(str(dollars)) * TICKS_PER_USD)


def usd(ticks: int) -> str:
    """Dollars for people to read: "$5.00", "$0.0123"."""
    return f"${Decimal(ticks) / TICKS_PER_USD:,.4f}".removesuffix("0").removesuffix("0")


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    handle: str = ""
    time_zone: str = "UTC"
    team: str = ""
    is_admin: bool = False
    is_guest: bool = False  # a guest account, or someone from another organisation
    is_active: bool = True
    groups: frozenset[str] = frozenset()  # the ids and handles of their user groups

    @property
    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.time_zone)
        except (ZoneInfoNotFoundError, ValueError):
            return ZoneInfo("UTC")


@dataclass(frozen=True)
class Channel:
    id: str
    name: str = ""
    is_private: bool = False
    is_dm: bool = False
    is_shared: bool = False  # with another organisation
    is_archived: bool = False
    has_bot: bool = True

    def __str__(self) -> str:
        return f"#{self.name}" if self.name else "a direct message"


@dataclass(frozen=True)
class Place:
    """A thread or, without one, the top level of a channel."""

    channel: str
    thread: str = ""

    def __str__(self) -> str:
        return f"{self.channel}:{self.thread}"

    @property
    def is_hidden(self) -> bool:
        return self.thread.startswith(HIDDEN)

    @classmethod
    def parse(cls, text: str) -> "Place":
        return cls(*text.split(":"))


@dataclass(frozen=True)
class Request:
    """One piece of work in the journal."""

    key: str  # supplied by its source, so that a second copy is recognised
    kind: str  # picks the handler
    user: str
    place: Place
    text: str = ""
    turn: str = ""  # the key of the question that it works on; such requests run in thread order
    details: Json = field(default_factory=dict)
    due_at: float = 0
    # Whoever holds this URL can post as the bot, so it is never stored.
    reply_url: str = field(default="", repr=False)
    is_untouched: bool = False  # never stored either: no earlier attempt has left anything behind

    @property
    def opens_thread(self) -> bool:
        return self.details.get("ts") in (None, self.place.thread)

    @property
    def setting(self) -> Json:
        """The details that hold for its whole turn, and so after a card too."""
        return {name: True for name in ("unattended", "watch") if self.details.get(name)}


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Attachment:
    """An image or a PDF, which the model reads by itself."""

    name: str
    media_type: str
    data: str = field(repr=False)  # base64

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


@dataclass(frozen=True)
class Item:
    """One entry in a thread's transcript. A note is something that code tells the model."""

    role: Literal["user", "assistant", "tool", "note"]
    text: str
    author: str = ""
    calls: tuple[ToolCall, ...] = ()  # assistant: the actions that it called
    answers: str = ""  # tool: the id of the call that this is the result of
    sources: tuple[str, ...] = ()
    tools_used: tuple[str, ...] = ()  # server tools, by their names in the manifest
    private: bool = False
    response_id: str = ""
    blob: str = ""  # the model adapter's own state, opaque to everything else
    messages: tuple[str, ...] = ()  # the chat's messages that it stands for, each read only once
    remarks: tuple[str, ...] = ()  # for the receipt of the turn that read it
    attachments: tuple[Attachment, ...] = ()
    read_until: str = ""  # a question's own time in the chat, if its thread was read up to there


@dataclass(frozen=True)
class Excerpt:
    """Part of a conversation's history."""

    summary: str  # what was read, and what was left out
    text: str


@dataclass(frozen=True)
class Function:
    """An action, as the model is told of it."""

    name: str
    description: str
    parameters: Json

    @cached_property
    def schema(self) -> str:
        return json.dumps(self.parameters)


@dataclass(frozen=True)
class ServerTool:
    """A tool that xAI runs, with its settings from the manifest."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Prompt:
    """One request to the model: all of the thread, or what is new since `previous_response_id`."""

    model: str
    instructions: str
    items: tuple[Item, ...]
    previous_response_id: str = ""
    functions: tuple[Function, ...] = ()
    tools: tuple[ServerTool, ...] = ()
    max_turns: int = 5
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    silence_seconds: float = 120
    api: str = "responses"
    store: bool = True  # the provider may keep the response, for the next to continue
    tool_choice: str = "auto"  # or "required", or the name of the function that must be called


@dataclass
class Usage:
    """What a request has used so far. It is filled in place, so it outlives a cut stream."""

    started: bool = False  # the model may have worked, so the request may be billed
    response_id: str = ""
    input_tokens: int = 0
    output_tokens: int = 0  # reasoning included
    ticks: int | None = None  # the cost, where the provider reports one
    server_calls: list[tuple[str, ToolCall]] = field(default_factory=list)  # with the tool's name


@dataclass(frozen=True)
class Completion:
    item: Item
    cut_short: bool = False  # the model hit a length or time limit


@dataclass(frozen=True)
class BatchStatus:
    """A batch's counters. With nothing pending it is done, unless nothing has been added yet."""

    requests: int = 0
    pending: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0  # these may still turn into successes, seconds later
    ticks: int = 0  # the cost so far, which may lag behind the results
    is_cancelled: bool = False  # by us or by the provider
    reason: str = ""  # the provider's words, if it was the one to cancel


@dataclass(frozen=True)
class BatchResult:
    """How one request of a batch ended: with an item, or else with an error."""

    id: str
    item: Item | None = None
    usage: Usage = field(default_factory=Usage)
    cut_short: bool = False
    error: str = ""  # for people
    passing: bool = False  # the same prompt may work under a new id
    cancelled: bool = False


@dataclass(frozen=True)
class BatchPage:
    results: tuple[BatchResult, ...]
    next: str = ""  # the token of the following page, if there is one


@dataclass(frozen=True)
class Step:
    """A tool or action at work, for the status in a reply."""

    id: str
    name: str
    state: Literal["running", "done", "failed"]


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


@dataclass(frozen=True)
class Call:
    """A call to an action, from the model's asking to its one result."""

    id: str
    place: Place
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


@dataclass(frozen=True)
class Button:
    """A click is journaled as a request of this kind, with the value as its text."""

    label: str
    kind: str
    value: str
    style: Literal["primary", "danger"] | None = None


@dataclass(frozen=True)
class Notice:
    """Words that code, not the model, says to people. They are shown as plain text."""

    text: str
    buttons: tuple[Button, ...] = ()


@dataclass(frozen=True)
class Footer:
    """What code adds under an answer."""

    notice: Notice | None = None
    tools_used: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    remarks: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    key: str
    place: Place
    turn: str
    user: str
    title: str
    content: str
    tags: tuple[str, ...]
    created_at: float
