"""Takes new questions and edits into the journal, within the limits on the backlog."""

import asyncio
import time
from dataclasses import dataclass, replace

from grokdesk.agent.store.threads import SeenMessages, erase_copies, rewind_forgettings, second_key
from grokdesk.agent.turn import Ending, end_turn
from grokdesk.config import Limits, ManifestFile
from grokdesk.db.database import (
    Database,
    Repository,
    Result,
    decode,
    read_only,
    thread_transaction,
)
from grokdesk.ports import Directory, Queue
from grokdesk.records import HIDDEN, TRIGGERED, MessageEdited, Question, Request, ThreadRef, TooBusy
from grokdesk.runtime.events import Events
from grokdesk.runtime.queue import R, add_request, encode_request

# Spelled as in the index `asked_questions`. Nobody waits for an unattended run.
_OPEN = f"""select count(*) from requests
    where body is not null and key = turn and place not like '%:{HIDDEN}%'
    and key not like '{TRIGGERED}%'"""
# Without a term on `user_id`, SQLite would count through every pending timer too.
_HAS_ROOM = f"({_OPEN} and user_id = ?) < ? and ({_OPEN} and user_id >= '') < ?"


def _too_busy(question: Question) -> TooBusy:
    return TooBusy(
        question.key,
        question.user,
        question.place,
        ts=question.ts,
        is_addressed=question.is_addressed,
    )


@dataclass(frozen=True)
class TurnWaiting:
    """An event: a request has to wait behind its thread, for a slot or for money."""

    request: Request


@dataclass(frozen=True)
class Entry:
    """A question on its way into the journal. What became of it is known after the commit."""

    question: Question
    inserted: Result | None = None  # the new row's turn, if the backlog's bound applied
    ahead: Result | None = None  # a row, if a turn is open before it in its thread

    def request(self) -> Request | None:
        """The question, a TooBusy under its key, or None for a duplicate."""
        turn = self.inserted.value() if self.inserted else self.question.turn
        if turn is None:
            return None
        return self.question if turn else _too_busy(self.question)


class Backlog(Repository):
    """The questions in the journal that are not yet answered."""

    @thread_transaction
    def add(self, question: Question, limits: Limits) -> Entry:
        """Journal a question, or a TooBusy under its key."""
        return self._add(question, limits)

    @thread_transaction
    def add_message(
        self,
        question: Question,
        parts: frozenset[str],
        limits: Limits,
        *,
        is_edit: bool,
    ) -> Entry | None:
        """Like `add`, but accept one duplicate if the first was no question or lacked `parts`."""
        db, key = self.db, question.key
        rows = db.rows("select turn, ending, forgotten from requests where key = ?", key)
        if not rows:
            rewind_forgettings(db, float(question.ts))
            self._note_parts(question, parts)
            return self._add(question, limits)
        first, again = rows[0], replace(question, key=second_key(key), turn=second_key(key))
        if not (parts or is_edit) or self._is_known(again.key):
            return None
        if not first["turn"]:
            return self._add(again, limits) if is_edit else None
        if first["ending"] or first["forgotten"]:
            return None
        if not any(each.count() for each in self._note_parts(question, parts)):
            return None
        # A turn that has called an action stays, so that the model knows not to repeat it.
        if not db.value("select 1 from calls where turn = ?", key):
            end_turn(db, key, Ending(None, erase=True), by=again.key)
            again = replace(again, replaces=key)
        return Entry(again) if add_request(db, again) else None

    @thread_transaction
    def add_edit(self, edited: Question, when: str) -> list[MessageEdited]:
        """Reword the question if it still waits, and journal a correction for each transcript."""
        db, keys = self.db, (edited.key, second_key(edited.key))
        message = f"{edited.place.channel}:{edited.ts}"
        waiting = "key in (?, ?) and key = turn and body is not null and forgotten = 0"
        for body in db.column(f"select body from requests where {waiting}", *keys):
            old = decode(Question, body)
            new = replace(
                edited,
                key=old.key,
                turn=old.turn,
                replaces=old.replaces,
                is_addressed=old.is_addressed or edited.is_addressed,
            )
            # Its turn may finish at any moment, and must then stay finished.
            reword = "update requests set body = ? where key = ? and body is not null"
            db.defer(reword, encode_request(new), old.key)
        erase_copies(db, message)
        # A turn at work in the message's own thread may be reading it just now.
        places = db.column(
            """select place from heard where message = ?
               union select place from items where turn in (?, ?)
               union select place from requests where place = ? and body is not null
                   and key = turn""",
            message,
            *keys,
            str(edited.place),
        )
        corrections = [
            MessageEdited(
                f"edit:{when}:{place}",
                "",
                ThreadRef.parse(place),
                "edit",
                source=edited.place,
                ts=edited.ts,
            )
            for place in sorted(places)
        ]
        for each in corrections:
            db.lock(each.place)
        return [each for each in corrections if add_request(db, each)]

    @read_only
    def latest(self, request: R) -> tuple[R, list[MessageEdited]]:
        """A request as edited since it was queued, and the corrections that wait in its thread."""
        own = self.db.defer("select body from requests where key = ?", request.key)
        edits = self.db.column(
            "select body from requests where turn = 'edit' and place = ? and body is not null",
            str(request.place),
        )
        if body := own.value():
            request = decode(type(request), body)
        return request, [decode(MessageEdited, each) for each in edits]

    @read_only
    def has_room_for(self, request: Request, limits: Limits) -> bool:
        """Whether a request may become a question. Earlier ones of its kind count as open."""
        if self.db.value("select 1 from posts where owner = ?", request.key):
            return True  # it was taken on an earlier attempt, and its thread may be there
        ahead = self.db.column(
            """select user_id from requests where body is not null and key > ? and key < ?
               and id < (select id from requests where key = ?)""",
            f"{request.kind}:",
            f"{request.kind};",
            request.key,
        )
        room = (
            limits.max_backlog_per_user - ahead.count(request.user),
            limits.max_backlog - len(ahead),
        )
        return bool(self.db.value(f"select {_HAS_ROOM}", request.user, *room))

    def _add(self, question: Question, limits: Limits) -> Entry:
        ahead = None
        if not question.opens_thread:
            ahead = self.db.defer(
                """select 1 from requests where place = ? and body is not null
                   and turn not in ('', 'edit') limit 1""",
                str(question.place),
            )
        # The lock, the count, the insert and the commit travel together, so that every other
        # question waits for the server alone, and never for the network or for this process.
        self.db.lock("backlog")
        inserted = self.db.defer(
            f"""insert into requests (key, user_id, place, created_at, turn, body)
                select ?, ?, ?, ?,
                    case when has_room then ? else '' end, case when has_room then ? else ? end
                from (select {_HAS_ROOM} as has_room limit 1) as backlog  -- the limit: count once
                where true on conflict do nothing returning turn""",
            *(question.key, question.user, str(question.place), time.time()),
            *(question.turn, encode_request(question), encode_request(_too_busy(question))),
            *(question.user, limits.max_backlog_per_user, limits.max_backlog),
        )
        return Entry(question, inserted, ahead)

    def _is_known(self, key: str) -> bool:
        return bool(self.db.value("select 1 from requests where key = ?", key))

    def _note_parts(self, question: Question, parts: frozenset[str]) -> list[Result]:
        """Keep a key for each part, which outlasts the request's body."""
        row = {"user_id": question.user, "place": str(question.place), "turn": ""}
        return [
            self.db.defer_insert(
                "requests", key=f"{question.key}:{part}", created_at=time.time(), **row
            )
            for part in parts
        ]


@dataclass
class Admission:
    """Journals a request, then wakes the queue.

    The two steps are shielded together: a request that is written but not woken would wait for
    a restart.
    """

    db: Database
    manifest_file: ManifestFile
    directory: Directory
    queue: Queue
    events: Events

    async def admit(self, question: Question) -> None:
        """Submit a new question or, if too many are open, a request to say so."""

        async def submit() -> None:
            entry = await Backlog(self.db).add(question, self._limits)
            if request := entry.request():
                self._note_wait(entry, request)
                # One that follows another in its thread may be stopped long before its turn comes.
                self.queue.wake(replace(request, is_first_attempt=question.opens_thread))

        await asyncio.shield(submit())

    async def admit_message(
        self, question: Question, parts: frozenset[str], *, is_edit: bool
    ) -> bool:
        """Like `admit`, for a message that Slack may send several times, and not always whole.

        Returns True if this copy replaces an earlier one, whose turn must be interrupted.
        """

        async def submit() -> bool:
            entry = await Backlog(self.db).add_message(
                question, parts, self._limits, is_edit=is_edit
            )
            if entry is None or (request := entry.request()) is None:
                return False
            self._note_wait(entry, request)
            is_first = question.opens_thread and request.key == question.key and not is_edit
            self.queue.wake(replace(request, is_first_attempt=is_first))
            return isinstance(request, Question) and bool(request.replaces)

        return await asyncio.shield(submit())

    async def note_edit(self, edited: Question, when: str) -> None:
        """Correct an edited message wherever it waits to be answered, or has been read."""

        async def submit() -> None:
            for request in await Backlog(self.db).add_edit(edited, when):
                self.queue.wake(request)

        await asyncio.shield(submit())

    async def has_room_for(self, request: Request) -> bool:
        return await Backlog(self.db).has_room_for(request, self._limits)

    async def is_to_be_answered(self, request: Request) -> bool:
        """False for a message with no mention, in a channel that has `follow_ups` off.

        This may need a look-up in Slack, so it is checked after the event is acknowledged.
        """
        if not isinstance(request, Question | TooBusy) or request.is_addressed:
            return True
        channel = await self.directory.channel(request.place.channel)
        if not (follows_up := self.manifest_file.current.for_channel(channel).follow_ups):
            await SeenMessages(self.db).not_a_question(request)
        return follows_up

    def _note_wait(self, entry: Entry, request: Request) -> None:
        if entry.ahead and entry.ahead.value():
            self.events.emit(TurnWaiting(request))

    @property
    def _limits(self) -> Limits:
        return self.manifest_file.current.limits
