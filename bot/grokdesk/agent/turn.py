"""A turn: its stored state, the object that its steps share, and how it is ended early."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from grokdesk.agent.privacy import TrustedUrls
from grokdesk.agent.store.calls import finish_call
from grokdesk.agent.store.threads import record_response
from grokdesk.agent.store.transcript import (
    PendingInput,
    append_answer,
    append_items,
    append_results,
    calls_where,
    erase_turn,
)
from grokdesk.db.database import (
    Database,
    Repository,
    decode,
    encode,
    read_only,
    retry_on_outage,
    thread_transaction,
)
from grokdesk.links import LinkFilter
from grokdesk.ports import Reply
from grokdesk.records import (
    Call,
    CallState,
    Item,
    Json,
    Notice,
    Outcome,
    OutputFile,
    Request,
    ServerTool,
    Step,
    TextBuffer,
    ThreadRef,
    TurnRequest,
    Usage,
)
from grokdesk.runtime.events import Events, StepShown, TextWritten
from grokdesk.runtime.queue import add_request, decode_request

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
    remarks: tuple[str, ...] = ()  # on what this request read, for its footer
    was_summarised: bool = False  # the thread was, for this request
    is_private: bool = False  # the thread holds internal data
    spoke_in: frozenset[str] = frozenset()  # the requests in which the model wrote any text

    def receipt(self, request: Request, *, has_text: bool) -> tuple[Call, ...]:
        """The calls to list under a request's reply.

        Look-ups made in silence before a card wait for the answer, and get no message of their own.
        """

        def is_listed(call: Call) -> bool:
            is_look_up = call.outcome is Outcome.DONE and not (call.expires_at or call.is_effect)
            if call.request == request.key:
                return not (is_look_up and self.is_waiting and not has_text)
            return is_look_up and call.request not in self.spoke_in and not self.is_waiting

        finished = (call for call in self.calls if call.state is CallState.FINISHED)
        return tuple(c for c in finished if c.outcome is not Outcome.DUPLICATE and is_listed(c))

    @property
    def files(self) -> list[OutputFile]:
        """Those that the model's code made for this request's reply."""
        return [file for answer in self.said for file in answer.files]

    @property
    def is_waiting(self) -> bool:
        return any(call.state is not CallState.FINISHED for call in self.calls)

    @property
    def needs_model(self) -> bool:
        answered = bool(self.answers) and not self.answers[-1].calls
        withdrawn = any(map(_was_stopped, self.calls))
        return not (self.ending or answered or withdrawn or self.is_waiting)


def _was_stopped(call: Call) -> bool:
    """Whether it was withdrawn with its whole turn, and not by itself."""
    alone = call.replaced_by or call.withdrawn_alone
    return call.outcome is Outcome.WITHDRAWN and not alone


WITHDRAWN = Ending(None, erase=True)
NEW_TURN = TurnState(None, has_question=False, answers=(), said=(), calls=(), remote_is_open=False)


def end_turn(db: Database, turn: str, ending: Ending, by: str) -> None:
    """End a turn's requests, and withdraw its calls that have not begun. `by` closes cards.

    The caller must hold the lock of the turn's thread.
    """
    unless_ended = "and ending is null" if ending.notice else ""
    db.defer(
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


@dataclass(frozen=True)
class Within:
    """Where to look for open turns, so that the rest of the backlog is not read."""

    user: str = ""
    place: ThreadRef | None = None
    turn: str = ""
    turn_prefix: str = ""

    def sql(self) -> tuple[str, list[str]]:
        """A condition on requests or calls, and its values."""
        tests = {
            "user_id = ?": self.user,
            "place = ?": str(self.place or ""),
            "turn = ?": self.turn,
            "turn >= ?": self.turn_prefix,
            "turn < ?": self.turn_prefix and f"{self.turn_prefix}\U0010ffff",
        }
        given = {test: value for test, value in tests.items() if value}
        return " and ".join([*given, "turn > ''"]), list(given.values())


ANYWHERE = Within()
Choice = Callable[[Request | Call], bool]


def _open_turns(db: Database, chosen: Choice, within: Within) -> dict[str, ThreadRef]:
    """The chosen turns, each with its thread."""
    where, values = within.sql()
    # One statement, or a turn could be missed as it passes from a card to a request.
    rows = db.rows(
        f"""select body, 0 as is_call from requests where body is not null and {where}
            union all select body, 1 from calls where state <> 'finished' and {where}""",
        *values,
        *values,
    )
    work: Iterator[Request | Call] = (
        decode(Call, row["body"]) if row["is_call"] else decode_request(row["body"]) for row in rows
    )
    return {piece.turn: piece.place for piece in work if chosen(piece)}


# One row for each answer and each item with remarks, or else one row. All have the other facts.
_STATE = """select own.ending, own.remote_open, own.forgotten,
        threads.private, threads.summarised_for, threads.erasures,
        exists (select 1 from items where turn = asked.turn) as has_question,
        exists (select 1 from calls where turn = asked.turn) as has_calls,
        exists (select 1 from calls where place = asked.place and told = 0) as has_untold,
        items.request, items.body
    from (select cast(? as text) as key, cast(? as text) as turn, cast(? as text) as place) as asked
    left join requests as own on own.key = asked.key
    left join threads on threads.place = asked.place
    left join items on items.turn = asked.turn and (items.role = 'assistant'
        or items.request = asked.key and items.body not like '%"remarks": []%')
    order by items.id"""


def _turn_state(db: Database, request: Request) -> tuple[TurnState, Json]:
    """A turn's state, and the row that it came from, which has what a write must check."""
    rows = db.rows(_STATE, request.key, request.turn, str(request.place))
    facts = rows[0]
    items = [(row["request"], decode(Item, row["body"])) for row in rows if row["body"]]
    answers = [(key, item) for key, item in items if item.role == "assistant"]
    state = TurnState(
        ending=decode(Ending, facts["ending"]) if facts["ending"] else None,
        has_question=bool(facts["has_question"]),
        answers=tuple(item for _, item in answers),
        said=tuple(item for key, item in answers if key == request.key),
        calls=tuple(calls_where(db, "turn = ?", request.turn) if facts["has_calls"] else ()),
        remote_is_open=bool(facts["remote_open"]),
        remarks=_remarks([item for _, item in items]),
        was_summarised=facts["summarised_for"] == request.key,
        is_private=bool(facts["private"]),
        spoke_in=frozenset(key for key, item in answers if item.text),
    )
    return state, facts


def _remarks(items: Sequence[Item]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(remark for item in items for remark in item.remarks))


class Turns(Repository):
    @read_only
    def exists(self, turn: str) -> bool:
        return bool(self.db.value("select 1 from requests where key = ? and key = turn", turn))

    @read_only
    def any_open(self, chosen: Choice, within: Within = ANYWHERE) -> bool:
        return bool(_open_turns(self.db, chosen, within))

    @read_only
    def running_in(self, place: ThreadRef) -> str | None:
        """The turn that is running in a thread: that of its oldest pending request."""
        sql = """select turn from requests where place = ? and body is not null and turn <> ''
            order by id limit 1"""
        turn: str | None = self.db.value(sql, str(place))
        return turn

    @read_only
    def ended_early(self) -> set[str]:
        """The keys of the pending requests whose turn has been ended."""
        sql = "select key from requests where body is not null and ending > ''"
        return set(self.db.column(sql))

    @read_only
    def state(self, request: Request) -> TurnState:
        return _turn_state(self.db, request)[0]

    @thread_transaction
    def record_question(self, request: Request, question: Sequence[Item]) -> TurnState:
        state, facts = _turn_state(self.db, request)
        if state.ending or state.has_question or facts["forgotten"]:
            return state
        if facts["has_untold"]:
            append_results(self.db, request.place)
        append_items(self.db, request, "question", question)
        is_private = state.is_private or any(item.private for item in question)
        return replace(state, has_question=True, remarks=_remarks(question), is_private=is_private)

    @retry_on_outage
    @thread_transaction
    def save_answer(
        self, request: TurnRequest, sent: PendingInput, answer: Item, usage: Usage
    ) -> TurnState:
        """Keep the model's answer, its calls and the chain together, or none of them."""
        state, facts = _turn_state(self.db, request)
        record_response(self.db, request.place, usage.response_id, sent.erasures)
        if state.ending:
            return state
        if facts["erasures"] != sent.erasures:
            answer = replace(answer, blob="")  # its reasoning may hold what was erased meanwhile
        calls = append_answer(self.db, request, sent, answer, usage)
        if state.remote_is_open:
            self.db.defer("update requests set remote_open = 0 where key = ?", request.key)
        return replace(
            state,
            answers=(*state.answers, answer),
            said=(*state.said, answer),
            calls=(*state.calls, *calls),
            remote_is_open=False,
        )

    @thread_transaction
    def mark_remote(self, request: Request, *, is_open: bool) -> None:
        sql = "update requests set remote_open = ? where key = ?"
        self.db.defer(sql, int(is_open), request.key)

    @thread_transaction
    def end(self, request: Request, ending: Ending) -> None:
        end_turn(self.db, request.turn, ending, by=request.key)

    @thread_transaction
    def end_chosen(
        self, order: Request, ending: Ending, chosen: Choice, within: Within = ANYWHERE
    ) -> set[str] | None:
        """Journal an order and end the open turns that it picks. None for a duplicate."""
        if not add_request(self.db, order):
            return None
        turns = _open_turns(self.db, chosen, within)
        for place in sorted(set(map(str, turns.values()))):
            self.db.lock(place)
        for turn in turns:
            end_turn(self.db, turn, ending, by=order.key)
        return set(turns)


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
        self.trusted_urls = TrustedUrls()
        self.has_text = False
        self.round_has_text = False
        self._reply = reply
        self._links: LinkFilter | None = None
        self._trusted: set[str] = set()
        self._unfiltered = TextBuffer()

    def begin_round(self) -> None:
        self.round_has_text = False

    def allow_only(self, urls: set[str]) -> None:
        """From now on, show a link to anything else as plain text."""
        self._trusted |= urls
        if self._links is None:
            self._links = LinkFilter(self._trusted)
            self._links.feed(str(self._unfiltered))  # it must know if a code block is open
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
            self._unfiltered.write(text)
            self._emit(text)
        elif safe := self._links.feed(text):
            self._emit(safe)

    def show(self, step: Step) -> None:
        self._reply.show(step)
        self._events.emit(StepShown(step))

    def _emit(self, text: str) -> None:
        self._reply.write(text)
        self._events.emit(TextWritten())
