"""The plain data that every layer shares.

In order: people and places, journalled requests, action calls, the model's input and output,
replies, batches, and spending.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

HIDDEN = "~"  # the prefix of a conversation that has no thread in Slack
TRIGGERED = "trigger:"  # the prefix of the key of a turn that a trigger began

# Among an item's `copy_of`, these say who may see it. Unlike `private`, they close no way out.
MEMBERS_ONLY = "members-only"  # it is left out of any request whose reply a guest may see
PERSONAL = "personal"  # it is the asker's own, so sharing the answer asks them first

PLAYBOOK = "playbooks."  # before its name, for a playbook as the source of a result

Json = dict[str, Any]
ApprovalMode = Literal["none", "requester", "admin"]

# xAI reports cost in these units. Whole numbers add up exactly, so they are what we store.
TICKS_PER_USD = 10**10


@dataclass(frozen=True)
class Approvers:
    """The people whom the manifest names to decide a call. Any one of them may."""

    by: tuple[str, ...]  # people and user groups, as the manifest spells them
    self: bool = False  # the requester may be the one
    admin: bool = False  # the call costs so much that the one must also be an admin


Approval = ApprovalMode | Approvers


@dataclass(frozen=True)
class Mandate:
    """All that a run may do, where that is less than its person may."""

    actions: frozenset[str] = frozenset()  # with the server tools that act or fetch internal data
    deputies: tuple[str, ...] = ()  # people and user groups who may approve as its requester may
    author: "Person | None" = None  # who wrote its task: what is closed to them is closed to it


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
    full_name: str = ""
    is_outsider: bool = False  # from another organisation
    is_bot: bool = False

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
    thread: str = ""  # as a destination: the thread in it that a link named
    is_person: bool = False  # as a destination: a colleague, whose id and name it has

    def __str__(self) -> str:
        if self.is_person:
            return self.name
        name = f"#{self.name}" if self.name else "a direct message"
        return f"a thread in {name}" if self.thread else name


@dataclass(frozen=True)
class ThreadRef:
    """A thread or, without one, the top level of a channel."""

    channel: str
    thread: str = ""

    def __str__(self) -> str:
        return f"{self.channel}:{self.thread}"

    @property
    def is_hidden(self) -> bool:
        return self.thread.startswith(HIDDEN)

    @classmethod
    def parse(cls, text: str) -> "ThreadRef":
        return cls(*text.split(":"))


@dataclass(frozen=True)
class Attachment:
    """An image or a PDF, sent to the model as it is."""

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
class Request:
    """One piece of work in the journal. Each subclass that names a `kind` has its own handler."""

    kinds: ClassVar[dict[str, type["Request"]]] = {}
    kind: ClassVar[str] = ""  # its name in the journal
    is_awaited: ClassVar[bool] = False  # somebody waits for a reply, and is told if it fails
    is_long_running: ClassVar[bool] = False  # it takes hours, so a shutdown does not wait for it

    key: str  # supplied by its source, so that a second copy is recognised
    user: str
    place: ThreadRef
    turn: str = ""  # the key of the question that it works on; such requests run in thread order
    _: KW_ONLY
    due_at: float = 0
    # Whoever holds this URL can post as the bot, so it is never stored.
    reply_url: str = field(default="", repr=False)
    is_first_attempt: bool = False  # not stored either, so it is False on any retry

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind, Request.kinds[kind] = kind, cls

    def without_content(self) -> Self:
        """Return a copy without the author's words, to keep after they are erased."""
        return self


@dataclass(frozen=True, kw_only=True)
class TurnRequest(Request, kind="resume"):
    """Resume a turn, for example after a card has been decided."""

    is_awaited = True

    origin: str = ""  # the name of its Origin; by default, a message in a thread


@dataclass(frozen=True, kw_only=True)
class Question(TurnRequest, kind="answer"):
    """Start a turn."""

    text: str = ""
    ts: str = ""  # of its message
    is_addressed: bool = True  # if not, it counts only where the channel has follow_ups
    shared: bool = False  # Slack said that its channel is shared with another organisation
    is_dm: bool = False  # Slack said that it is a direct message to the bot
    files: tuple[Json, ...] = ()
    unfurled: tuple[str, ...] = ()  # the messages that it quotes, as "channel:ts"
    viewing: str = ""  # what the asker has open beside a direct message
    asked_in: str = ""  # the channel in which a private question was typed
    replaces: str = ""  # the key of an earlier copy that lacked some of the message
    sender: str = ""  # the name of the app that posted its message, if one did

    @property
    def opens_thread(self) -> bool:
        return self.ts in ("", self.place.thread)

    def without_content(self) -> Self:
        return replace(self, text="", files=(), unfurled=(), viewing="")


@dataclass(frozen=True, kw_only=True)
class Click(Request, kind="click"):
    """A press of a Button, or a choice from a menu."""

    is_awaited = True

    action: str
    value: str = ""
    on_whisper: bool = False  # its message is one that only this person sees


@dataclass(frozen=True, kw_only=True)
class Command(Request, kind="command"):
    """`/grok`, and what was typed after it."""

    is_awaited = True

    text: str = ""

    def without_content(self) -> Self:
        return replace(self, text="")


@dataclass(frozen=True, kw_only=True)
class TooBusy(Request, kind="too_busy"):
    """Tell someone that the queue was too full to accept their question."""

    ts: str = ""
    is_addressed: bool = True


@dataclass(frozen=True, kw_only=True)
class MessageEdited(Request, kind="edit"):
    """Correct the copies of an edited message that one thread's transcript holds."""

    source: ThreadRef  # the message's own thread
    ts: str


@dataclass(frozen=True, kw_only=True)
class ExpireCard(Request, kind="expire"):
    """Expire a call's card if nobody has decided it."""

    call: str


@dataclass(frozen=True, kw_only=True)
class RemindApprovers(Request, kind="remind"):
    """Remind those whom a call's card still waits for."""

    call: str


@dataclass(frozen=True, kw_only=True)
class ReassignCard(Request, kind="reassign_card"):
    """Pass an open card to those who decide it now, or close it if nobody does."""

    call: str


@dataclass(frozen=True, kw_only=True)
class EditCard(Request, kind="edit_card"):
    """Replace the arguments of a call whose card is open."""

    is_awaited = True

    card: str  # the `Call.card` that the form was opened on
    arguments: str  # JSON: all of them, changed or not

    def without_content(self) -> Self:
        return replace(self, arguments="")


@dataclass(frozen=True, kw_only=True)
class AddReason(Request, kind="add_reason"):
    """Say why a card was denied."""

    is_awaited = True

    card: str
    reason: str

    def without_content(self) -> Self:
        return replace(self, reason="")


@dataclass(frozen=True, kw_only=True)
class CloseCards(Request, kind="halted"):
    """Update the cards that a stop or an erasure withdrew under this key."""

    erased: bool = False  # a question was erased, so its traces are cleared too


class NothingToStop(Request, kind="nothing_to_stop"):
    is_awaited = True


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
class Citation:
    """A search result, as it is listed under an answer."""

    label: str
    url: str = ""
    name: str = ""  # by which an answer can refer to it without a link, such as a file's path
    is_context: bool = False  # it only stood beside a hit


@dataclass(frozen=True)
class Call:
    """A call to an action, tracked from the model's request to its result."""

    id: str
    place: ThreadRef
    turn: str
    request: str  # the key of the request that will finish it
    user: str
    name: str
    arguments: str  # JSON: as the model wrote it, then exactly as the card showed it
    model_id: str
    ticks: int = 0  # the cost of the model request that made the call
    origin: str = ""  # the origin of its turn
    state: CallState = CallState.NEW
    approval: Approval = "none"  # whose approval its card asked for
    shown: Json = field(default_factory=dict)  # the card's text for each argument
    expires_at: float = 0
    decided_by: str = ""
    approved: bool = False
    outcome: Outcome | None = None
    result: str = ""
    detail: str = ""  # what the action adds to the footer
    done: str = ""  # what it did, in the action's own words, such as "Posted in #team"
    sources: tuple[str, ...] = ()
    private: bool = False
    attachments: tuple[Attachment, ...] = ()  # until the transcript has them
    response: str = ""  # the same for all the calls that the model made together
    is_effect: bool = False  # it started, and changes something that erasure cannot undo
    sentence: str = ""  # what its card opens with
    markdown: tuple[str, ...] = ()  # the labels in `shown` that are previewed as messages
    approvers: tuple[str, ...] = ()  # who could decide it when its card was last made
    decided_at: float = 0
    link: str = ""  # to the post or file that came of it
    revision: int = 0  # how often it has been edited
    edited_by: str = ""  # who made the last edit
    first_arguments: str = ""  # those of its first card, once it has been edited
    needs_requester: bool = False  # someone else edited it, and the requester has yet to agree
    approved_by: str = ""  # an approver who has agreed, while it waits for the requester
    replaces: tuple[str, ...] = ()  # the earlier calls whose cards this one voided
    replaced_by: str = ""  # the later call that voided this one, which is then WITHDRAWN
    names_card: str = ""  # the card that the model said this call replaces
    withdrawn_alone: bool = False  # by its requester's click, which leaves the rest of its turn
    edit_request: str = ""  # the key of the request that made its last edit
    reason: str = ""  # why it was denied
    version: str = ""  # of its action's declaration, when its card was made
    thread_only: tuple[str, ...] = ()  # the labels in `shown` for those who may see its thread
    citations: tuple[Citation, ...] = ()  # what it found, best first
    public_sentence: str = ""  # for those who may not see its thread, if `sentence` is internal
    is_unasked: bool = False  # its card comes of a run that an app or a webhook set off
    title: str = ""  # for its receipt, if it is a server's tool
    is_held: bool = False  # its thread holds the requester's own data, so it waits for them first

    @property
    def card(self) -> str:
        """Its buttons' value, which names the revision that they were shown with."""
        return f"{self.id}:{self.revision}" if self.revision else self.id

    @property
    def turn_request(self) -> TurnRequest:
        """The request that will finish it, which has its requester's rights."""
        return TurnRequest(self.request, self.user, self.place, self.turn, origin=self.origin)

    @property
    def waits_for(self) -> tuple[str, ...]:
        """The people whose click it still waits for."""
        if self.is_held:
            return (self.user,)
        requester = (self.user,) if self.needs_requester else ()
        return tuple(dict.fromkeys((*requester, *(() if self.approved_by else self.approvers))))

    @property
    def cited_urls(self) -> tuple[str, ...]:
        return tuple(each.url for each in self.citations if each.url)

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


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it."""

    id: str
    name: str
    arguments: str

    @property
    def is_whole(self) -> bool:
        """Whether its arguments are valid JSON. They are not if the model was cut off."""
        try:
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return True


@dataclass(frozen=True)
class OutputFile:
    """A file that the model's code made, which is still at the provider."""

    id: str
    name: str


@dataclass(frozen=True)
class Figure:
    """A chart to show in a thread."""

    kind: Literal["bar", "line", "pie"]
    title: str
    labels: tuple[str, ...]
    series: tuple[tuple[str, tuple[float | None, ...]], ...]  # a name, and a value for each label
    alt_text: str


@dataclass(frozen=True)
class Item:
    """One entry in a thread's transcript. A note is a message from our code to the model."""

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
    messages: tuple[str, ...] = ()  # the chat messages that it holds, so each is read once
    remarks: tuple[str, ...] = ()  # for the footer of the turn that read it
    attachments: tuple[Attachment, ...] = ()
    read_until: str = ""  # a question's own time in the chat, if its thread was read up to there
    copy_of: tuple[str, ...] = ()  # for a linked message: the erasures that must reach this copy
    cited: tuple[str, ...] = ()  # the URLs of a result's citations, which our own code made
    fetched_from: str = ""  # for a note: the source whose rule says who may see it
    model: str = ""  # assistant: the model that wrote it
    written_at: float = field(default=0, compare=False)  # assistant
    files: tuple[OutputFile, ...] = ()  # assistant: those that its code made


@dataclass(frozen=True)
class Function:
    """An action's definition, as it is sent to the model."""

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
    conversation: str = ""  # a stable name for its thread, by which the provider finds its cache
    safety_identifier: str = ""  # a hash of whoever asked
    agent_count: Literal[4, 16] | None = None  # only for a multi-agent model
    keeps_files: bool = False  # ask for the files that code execution makes


@dataclass
class Usage:
    """What a request has used so far. It is updated in place, so it survives a broken stream."""

    started: bool = False  # the model may have worked, so the request may be billed
    response_id: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0  # those of the input that came from the cache
    output_tokens: int = 0  # reasoning included
    context_tokens: int = 0  # the conversation's size with this answer in it, where that is known
    is_refused: bool = False  # for its content, which has a fee
    ticks: int | None = None  # the cost, where the provider reports one
    server_calls: list[tuple[str, ToolCall]] = field(default_factory=list)  # with the tool's name
    # Checked after each chunk. If true, the request is cancelled and keeps its partial answer.
    is_over_limit: Callable[[], bool] = field(default=lambda: False, repr=False, compare=False)


@dataclass(frozen=True)
class Completion:
    """The model's answer to one prompt."""

    item: Item
    cut_short: bool = False  # the model hit a length or time limit
    over_limit: bool = False  # it was cancelled for its cost


@dataclass(frozen=True)
class Step:
    """The progress of a tool or an action, shown in a reply."""

    id: str
    name: str
    state: Literal["running", "done", "failed"]
    title: str = ""  # if its name does not make one


@dataclass(frozen=True)
class Excerpt:
    """Part of a conversation's history."""

    summary: str  # what was read, and what was left out
    text: str
    sources: frozenset[str] = frozenset()  # the erasures that must reach a copy of it


@dataclass(frozen=True)
class Button:
    """A button. Pressing it journals a Click with this action and value."""

    label: str
    action: str
    value: str
    style: Literal["primary", "danger"] | None = None
    confirm: str = ""  # a question that names what cannot be undone; only a yes sends the click


@dataclass(frozen=True)
class Notice:
    """A message written by our code, not by the model. It is shown as plain text."""

    text: str
    buttons: tuple[Button, ...] = ()
    times: tuple[float, ...] = ()  # written in the text with `utc`; each reader sees their own zone
    limit: str = field(default="", compare=False)  # the scope of the Meter that it says is reached


def utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%-d %B %Y at %H:%M} UTC"


@dataclass(frozen=True)
class Footer:
    """What our code adds under an answer."""

    notice: Notice | None = None
    tools_used: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    remarks: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    citations: tuple[Citation, ...] = ()
    answers: str = ""  # the turn's key, if the reply is its finished answer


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
    error: str = ""  # worded for users
    passing: bool = False  # a temporary error: the same prompt may work under a new id
    cancelled: bool = False


@dataclass(frozen=True)
class BatchPage:
    results: tuple[BatchResult, ...]
    next: str = ""  # the token of the following page, if there is one


@lru_cache
def to_ticks(dollars: float) -> int:
    return int(Decimal(str(dollars)) * TICKS_PER_USD)


def usd(ticks: int) -> str:
    """Format ticks as dollars, such as "$5.00" or "$0.0123"."""
    return f"${Decimal(ticks) / TICKS_PER_USD:,.4f}".removesuffix("0").removesuffix("0")


@dataclass(frozen=True)
class ModelInfo:
    """A model's prices, in ticks per token, and its context size. Zero means unknown."""

    name: str
    input: float = 0
    cached: float = 0
    output: float = 0
    context_tokens: int = 0


@dataclass(frozen=True)
class Meter:
    """One spending limit, over one period."""

    scope: str  # which limit it is, and whose
    period: str  # which day, month or turn
    span: str  # "question", "day" or "month". A feature's own limit may use another word
    name: str
    limit: int


@dataclass(frozen=True)
class Reading:
    """How much of a meter's limit is used or reserved."""

    meter: Meter
    used: int  # by requests that have ended
    allowed: int  # the limit, with the day's raise
    batched: int = 0  # set aside for batches, which take too long to wait for
    in_flight: int = 0  # the most that the other requests now running may cost

    @property
    def left(self) -> int:
        """The budget not yet used. A request that needs more is refused."""
        return self.allowed - self.used - self.batched

    @property
    def free(self) -> int:
        """The budget neither used nor reserved. A request that needs more waits."""
        return self.left - self.in_flight


@dataclass(frozen=True)
class Reservation:
    """Budget set aside for model requests that have not ended."""

    id: str
    day: str
    request: Request
    model: str
    ticks: int  # the estimate, which is what a crash is charged
    meters: Sequence[Meter]
    request_limit: int | None = None  # the most that one request may cost; a batch has none
    requests: int = 1

    @property
    def worst(self) -> int:
        return max(self.ticks, self.requests * (self.request_limit or 0))

    @property
    def needs(self) -> int:
        """The budget that must be free for it to start. Only its last request may pass a limit."""
        others = (self.requests - 1) * (self.request_limit or 0)
        return max(self.ticks, others + self.ticks // self.requests)


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot, with U+FFFD."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)
