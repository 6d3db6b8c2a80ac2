"""A turn: its stored state, the object that its steps share, and how it is ended early."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from grokdesk.agent.store.calls import finish_call
from grokdesk.agent.store.transcript import Transcript, calls_where, erase_turn
from grokdesk.db.database import Database, Repository, decode, encode, transaction
from grokdesk.links import LinkFilter
from grokdesk.ports import Reply
from grokdesk.records import (
    Call,
    CallState,
    Item,
    Notice,
    Outcome,
    Request,
    ServerTool,
    Step,
    ThreadRef,
    TurnRequest,
)
from grokdesk.runtime.events import Events, StepShown, TextWritten
from grokdesk.runtime.queue import add_request, pending_requests

TURN_ENDED = "turn_ended"  # the notification that tells other replicas
NO_ANSWER = "Grok ended without a written answer. Ask again if you need one."


@dataclass(frozen=True)
class Ending:
    """Why a turn ended early. With no notice it was withdrawn, and nothing is said."""

    notice: Notice | None
    erase: bool = False  # the model must not be sent this turn again


@dataclass(frozen=True)
class TurnState:
    """A turn's stored state, as read for one of its requests."""

    ending: Ending | None
    has_question: bool  # its question is in the transcript
    answers: tuple[Item, ...]  # one for each round of the whole turn
    said: tuple[Item, ...]  # those that belong in this request's reply
    calls: tuple[Call, ...]  # of the whole turn
    remote_is_open: bool  # remote MCP was offered, and no answer is saved

    @property
    def is_waiting(self) -> bool:
        return any(call.state is not CallState.FINISHED for call in self.calls)

    @property
    def needs_model(self) -> bool:
        answered = bool(self.answers) and not self.answers[-1].calls
        withdrawn = any(call.outcome is Outcome.WITHDRAWN for call in self.calls)
        return not (self.ending or answered or withdrawn or self.is_waiting)


WITHDRAWN = Ending(None, erase=True)
NEW_TURN = TurnState(None, has_question=False, answers=(), said=(), calls=(), remote_is_open=False)


def end_turn(db: Database, turn: str, ending: Ending, by: str) -> None:
    """End a turn's requests, and withdraw its calls that have not begun. `by` closes cards."""
    unless_ended = "and ending is null" if ending.notice else ""
    db.execute(
        f"update requests set ending = ? where body is not null and turn = ? {unless_ended}",
        encode(ending),
        turn,
    )
    for call in calls_where(db, "turn = ? and state not in ('running', 'finished')", turn):
        request = by if call.state is CallState.AWAITING else call.request
        text = "The request was withdrawn, so this did not run."
        finish_call(db, call, Outcome.WITHDRAWN, text, request=request)
    if ending.erase:
        erase_turn(db, turn)
    db.notify(TURN_ENDED)


def _open_turns(db: Database, chosen: Callable[[Request | Call], bool]) -> set[str]:
    work: list[Request | Call] = [*pending_requests(db), *calls_where(db, "state <> 'finished'")]
    return {piece.turn for piece in work if piece.turn and chosen(piece)}


def _turn_state(db: Database, request: Request) -> TurnState:
    own = db.rows("select ending, remote_open from requests where key = ?", request.key)
    ending = own[0]["ending"] if own else None
    rows = db.rows(
        "select request, body from items where turn = ? and role = 'assistant' order by id",
        request.turn,
    )
    answers = [(row["request"], decode(Item, row["body"])) for row in rows]
    return TurnState(
        ending=decode(Ending, ending) if ending else None,
        has_question=bool(db.value("select 1 from items where turn = ? limit 1", request.turn)),
        answers=tuple(item for _, item in answers),
        said=tuple(item for key, item in answers if key == request.key),
        calls=tuple(calls_where(db, "turn = ?", request.turn)),
        remote_is_open=any(row["remote_open"] for row in own),
    )


class Turns(Repository):
    @transaction
    def any_open(self, chosen: Callable[[Request | Call], bool]) -> bool:
        return bool(_open_turns(self.db, chosen))

    @transaction
    def running_in(self, place: ThreadRef) -> str | None:
        """The turn that is running in a thread: that of its oldest pending request."""
        sql = """select turn from requests where place = ? and body is not null and turn <> ''
            order by id limit 1"""
        turn: str | None = self.db.value(sql, str(place))
        return turn

    @transaction
    def ended_early(self) -> set[str]:
        """The keys of the pending requests whose turn has been ended."""
        sql = "select key from requests where body is not null and ending is not null"
        return set(self.db.column(sql))

    @transaction
    def state(self, request: Request) -> TurnState:
        return _turn_state(self.db, request)

    @transaction
    def record_question(self, request: Request, question: Sequence[Item]) -> TurnState:
        if not self.db.value("select ending from requests where key = ?", request.key):
            Transcript(self.db).add_in_transaction(request, "question", question)
        return _turn_state(self.db, request)

    @transaction
    def mark_remote(self, request: Request, *, is_open: bool) -> None:
        sql = "update requests set remote_open = ? where key = ?"
        self.db.execute(sql, int(is_open), request.key)

    @transaction
    def end(self, request: Request, ending: Ending) -> None:
        end_turn(self.db, request.turn, ending, by=request.key)

    @transaction
    def end_chosen(
        self, order: Request, ending: Ending, chosen: Callable[[Request | Call], bool]
    ) -> set[str] | None:
        """Journal an order and end the open turns that it picks. None for a duplicate."""
        if not add_request(self.db, order):
            return None
        turns = _open_turns(self.db, chosen)
        for turn in turns:
            end_turn(self.db, turn, ending, by=order.key)
        return turns


T = TypeVar("T")


class TurnCancelled(Exception):
    """The turn was ended from outside."""


class EndTurn(Exception):
    """The turn ends here, and the thread is told why."""

    def __init__(self, notice: Notice, *, erase: bool = False) -> None:
        super().__init__(notice.text)
        self.ending = Ending(notice, erase)


class CancelScope:
    """Interrupts the steps that are safe to abandon. An effect is always left to finish."""

    def __init__(self) -> None:
        self.is_set = False
        self._steps: set[asyncio.Timeout] = set()

    def set(self) -> None:
        self.is_set = True
        while self._steps:  # each only once, since a second time would cut its clean-up short
            self._steps.pop().reschedule(0)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        if self.is_set:
            work.close()
            raise TurnCancelled
        step = asyncio.timeout(None)
        try:
            async with step:
                self._steps.add(step)
                return await work
        except TimeoutError:
            if step.expired():
                raise TurnCancelled from None
            raise
        finally:
            self._steps.discard(step)


class RunningTurns:
    """The turns that this process is running, so that they can be interrupted."""

    def __init__(self) -> None:
        self._requests: dict[CancelScope, Request] = {}

    @contextmanager
    def track(self, request: Request) -> Iterator[CancelScope]:
        scope = CancelScope()
        self._requests[scope] = request
        try:
            yield scope
        finally:
            del self._requests[scope]

    def interrupt(self, chosen: Callable[[Request], bool]) -> None:
        for scope, request in self._requests.items():
            if chosen(request):
                scope.set()


class Turn:
    """A running turn. It passes text to the reply, with a blank line between rounds."""

    def __init__(
        self, request: TurnRequest, reply: Reply, scope: CancelScope, events: Events
    ) -> None:
        self._events = events
        self.request = request
        self.scope = scope
        self.refused_tools: list[ServerTool] = []  # for this turn only: a server may come back
        self.has_text = False
        self.round_has_text = False
        self._reply = reply
        self._links: LinkFilter | None = None
        self._trusted: set[str] = set()
        self._unfiltered: list[str] = []

    def begin_round(self) -> None:
        self.round_has_text = False

    def allow_only(self, urls: set[str]) -> None:
        """From now on, show a link to anything else as plain text."""
        self._trusted |= urls
        if self._links is None:
            self._links = LinkFilter(self._trusted)
            self._links.feed("".join(self._unfiltered))  # it must know if a code block is open
            self._links.flush()

    def end_round(self) -> None:
        if self._links and (rest := self._links.flush()):
            self._emit(rest)

    def write(self, text: str) -> None:
        if not text:
            return
        if self.has_text and not self.round_has_text:
            text = f"\n\n{text}"
        self.has_text = self.round_has_text = True
        if self._links is None:
            self._unfiltered.append(text)
            self._emit(text)
        elif safe := self._links.feed(text):
            self._emit(safe)

    def show(self, step: Step) -> None:
        self._reply.show(step)
        self._events.emit(StepShown(step))

    def _emit(self, text: str) -> None:
        self._reply.write(text)
        self._events.emit(TextWritten())
