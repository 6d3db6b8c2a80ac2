"""The things that `decide` can be asked to allow."""

from dataclasses import dataclass

from grokdesk.declare import Action, Audience
from grokdesk.records import (
    Call,
    Channel,
    Json,
    Person,
)


@dataclass(frozen=True)
class Converse:
    """Get an answer in this thread."""


@dataclass(frozen=True)
class Administer:
    """Change settings, and see or erase what is other people's."""


@dataclass(frozen=True)
class Manage:
    """Run, pause or delete what belongs to someone."""

    owner: str


@dataclass(frozen=True)
class Delegate:
    """Have unattended work run with one's own rights."""

    action: str  # the one that set the work up


@dataclass(frozen=True)
class UseTool:
    """Have the model offered a tool that xAI runs."""

    name: str


@dataclass(frozen=True)
class Run:
    """Run an action. Without a call's arguments, its approval rules are not tried."""

    action: Action
    arguments: Json | None = None  # validated, with a Channel for each destination


@dataclass(frozen=True)
class Join:
    """Use a part of an action that has its own audience."""

    audience: Audience


@dataclass(frozen=True)
class Recall:
    """Have the model see a result that an action or a tool gave earlier in this thread."""

    source: str
    audiences: tuple[Json, ...] = ()


@dataclass(frozen=True)
class PostTo:
    """Have the bot post in another channel."""

    channel: Channel
    is_member: bool
    has_guests: bool = False


@dataclass(frozen=True)
class SendTo:
    """Have the bot send a person a direct message."""

    person: Person


@dataclass(frozen=True)
class Share:
    """Have an answer from this direct message posted in a channel."""

    to: PostTo
    read: tuple[Channel, ...]  # the conversations that the thread has read
    results: tuple[Recall, ...]
    has_gaps: bool  # something was erased from the thread, so `read` may be incomplete


@dataclass(frozen=True)
class Read:
    """Have a conversation read with the bot's access, for a reply in this thread."""

    channel: Channel
    is_member: bool


@dataclass(frozen=True)
class FetchInternal:
    """Have any internal data looked up for a reply in this thread."""


@dataclass(frozen=True)
class ShowOwnData:
    """Have what the person's own account holds brought into this thread."""


@dataclass(frozen=True)
class Decide:
    """Approve or deny a call."""

    call: Call


Permission = (
    Converse
    | Administer
    | Manage
    | Delegate
    | UseTool
    | Run
    | Join
    | Recall
    | PostTo
    | SendTo
    | Share
    | Read
    | FetchInternal
    | ShowOwnData
    | Decide
)
