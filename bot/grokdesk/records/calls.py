"""A call to an action: who approves it, its state, and what comes of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from grokdesk.records.common import Attachment, Json, Person, ThreadRef
from grokdesk.records.requests import TurnRequest

PLAYBOOK = "playbooks."  # before its name, for a playbook as the source of a result
ApprovalMode = Literal["none", "requester", "admin"]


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
    effects_ask: bool = False  # every effect needs a card, whatever its rule says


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
class Excerpt:
    """Part of a conversation's history."""

    summary: str  # what was read, and what was left out
    text: str
    sources: frozenset[str] = frozenset()  # the erasures that must reach a copy of it
