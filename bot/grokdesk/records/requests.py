"""The kinds of work that the journal holds."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import ClassVar, Self

from grokdesk.records.common import Json, ThreadRef

TRIGGERED = "trigger:"  # the prefix of the key of a turn that a trigger began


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
