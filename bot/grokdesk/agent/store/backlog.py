"""The questions that are not yet answered."""

import time
from dataclasses import replace

from grokdesk.agent.store.threads import erase_copies, rewind_forgettings, second_key
from grokdesk.agent.turn import Ending, end_turn
from grokdesk.db.database import Repository, decode, transaction
from grokdesk.records import MessageEdited, Question, Request, ThreadRef, TooBusy
from grokdesk.runtime.queue import R, add_request, encode_request

_OPEN = "select count(*) from requests where body is not null and key = turn"


class Backlog(Repository):
    @transaction
    def add(self, question: Question, *, most: int, max_per_user: int) -> Request | None:
        """Journal a question, or a refusal under its key. None means a second copy."""
        if self._is_known(question.key):
            return None
        return self._add(question, most, max_per_user)

    @transaction
    def add_message(
        self,
        question: Question,
        parts: frozenset[str],
        *,
        is_edit: bool,
        most: int,
        max_per_user: int,
    ) -> Request | None:
        """`add`, but a copy is taken too, once, if the first was no question or lacked `parts`."""
        db, key = self.db, question.key
        rows = db.rows("select turn, ending, forgotten from requests where key = ?", key)
        if not rows:
            rewind_forgettings(db, float(question.ts))
            self._note_parts(question, parts)
            return self._add(question, most, max_per_user)
        first, again = rows[0], replace(question, key=second_key(key), turn=second_key(key))
        if not (parts or is_edit) or self._is_known(again.key):
            return None
        if not first["turn"]:
            return self._add(again, most, max_per_user) if is_edit else None
        if first["ending"] or first["forgotten"] or not self._note_parts(question, parts):
            return None
        # A turn that has called an action stays, so that the model knows not to repeat it.
        if not db.value("select 1 from calls where turn = ?", key):
            end_turn(db, key, Ending(None, erase=True), by=again.key)
            again = replace(again, replaces=key)
        add_request(db, again)
        return again

    @transaction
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
            db.execute("update requests set body = ? where key = ?", encode_request(new), old.key)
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
            for place in places
        ]
        return [each for each in corrections if add_request(db, each)]

    @transaction
    def latest(self, request: R) -> tuple[R, list[MessageEdited]]:
        """A request as edited since it was queued, and the corrections that wait in its thread."""
        body = self.db.value("select body from requests where key = ?", request.key)
        edits = self.db.column(
            "select body from requests where turn = 'edit' and place = ? and body is not null",
            str(request.place),
        )
        return decode(type(request), body) if body else request, [
            decode(MessageEdited, e) for e in edits
        ]

    @transaction
    def has_room_for(self, request: Request, *, most: int, max_per_user: int) -> bool:
        """For a request that is to become a question. So are the earlier ones of its kind."""
        if self.db.value("select 1 from posts where owner = ?", request.key):
            return True  # it was taken on an earlier attempt, and its thread may be there
        ahead = self.db.column(
            """select user_id from requests where body is not null and key like ?
               and id < (select id from requests where key = ?)""",
            f"{request.kind}:%",
            request.key,
        )
        theirs = ahead.count(request.user)
        return self._has_room(request.user, most - len(ahead), max_per_user - theirs)

    def _add(self, question: Question, most: int, max_per_user: int) -> Request | None:
        request: Request = question
        if not self._has_room(question.user, most, max_per_user):
            request = TooBusy(
                question.key,
                question.user,
                question.place,
                ts=question.ts,
                is_addressed=question.is_addressed,
            )
        return request if add_request(self.db, request) else None

    def _is_known(self, key: str) -> bool:
        return bool(self.db.value("select 1 from requests where key = ?", key))

    def _note_parts(self, question: Question, parts: frozenset[str]) -> bool:
        """Keep a key for each part, which outlasts the request's body. True if any is new."""
        row = {"user_id": question.user, "place": str(question.place), "turn": ""}
        added = [
            self.db.insert("requests", key=f"{question.key}:{part}", created_at=time.time(), **row)
            for part in parts
        ]
        return any(added)

    def _has_room(self, user: str, most: int, max_per_user: int) -> bool:
        theirs = self.db.value(f"{_OPEN} and user_id = ?", user)
        return bool(theirs < max_per_user and self.db.value(_OPEN) < most)
