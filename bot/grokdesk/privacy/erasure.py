"""Erasing a person's content, a thread's, one person's in one thread, or one question."""

from dataclasses import dataclass

from grokdesk.agent.store.calls import (
    FORGOTTEN_BY_ADMIN,
    FORGOTTEN_BY_MEMBER,
    calls_where,
    without_content,
)
from grokdesk.agent.store.threads import drop_chain, erase_copies, record_forgetting
from grokdesk.agent.turn import Ending, end_turn
from grokdesk.db.database import Repository, encode, transaction
from grokdesk.features.schedules.store import delete_schedules
from grokdesk.features.table_jobs.store import erase_jobs
from grokdesk.privacy.audit import Entry, add_entry, blank_arguments
from grokdesk.records import Call, Notice, Request, ThreadRef
from grokdesk.runtime.queue import encode_request, pending_requests

FORGOTTEN = Ending(Notice("Stopped, because I was asked to forget this."), erase=True)
WITHDRAWN = Ending(None, erase=True)


@dataclass(frozen=True)
class Scope:
    """Whose content, and where. What is left out does not narrow it."""

    user: str = ""
    place: ThreadRef | None = None

    def __post_init__(self) -> None:
        if not (self.user or self.place):
            raise ValueError("A scope needs a person or a thread.")

    def covers(self, work: Request | Call) -> bool:
        return self.user in ("", work.user) and self.place in (None, work.place)


def _where(**columns: object) -> tuple[str, list[str]]:
    given = {name: str(value) for name, value in columns.items() if value}
    return " and ".join(f"{name} = ?" for name in given), list(given.values())


class Erasure(Repository):
    @transaction
    def erase(self, order: Request, scope: Scope, *, by_admin: bool) -> bool:
        """Carry out an order, once. True means that an affected thread still has a turn at work."""
        db, thread = self.db, scope.place or ThreadRef("")
        entry = Entry(
            kind="forget",
            user_id=order.user,
            channel=thread.channel,
            thread=thread.thread,
            arguments=encode(scope),
        )
        if not add_entry(db, order.key, entry):
            return False
        audited, values = _where(user_id=scope.user, channel=thread.channel, thread=thread.thread)
        blank_arguments(db, audited, *values, effects_too=by_admin)

        record_forgetting(db, scope.user, scope.place)
        places = self._erase_content(order, scope, by_admin=by_admin)
        places |= erase_copies(db, f"{scope.user}/{scope.place or ''}")
        for place in places:
            drop_chain(db, place)
        pending = pending_requests(db)
        for request in filter(scope.covers, pending):
            if (blank := request.without_content()) != request:
                db.execute(
                    "update requests set body = ? where key = ?", encode_request(blank), request.key
                )
        return any(request.turn and str(request.place) in places for request in pending)

    @transaction
    def erase_question(self, order: Request, turn: str) -> bool:
        """Erase a deleted question, as forgetting would. False means that there was none."""
        db = self.db
        found = "select user_id, place from requests where key = ? and key = turn and forgotten = 0"
        for question in db.rows(found, turn):
            thread = ThreadRef.parse(question["place"])
            for call in calls_where(db, "turn = ?", turn):
                erase_jobs(db, "id = ?", call.id)
                delete_schedules(db, "id = ?", call.id[:12])
            self._erase_turn(turn, order, WITHDRAWN, by_admin=False)
            db.execute("delete from reports where turn = ?", turn)
            # Rows from before the log had turns are found by their call, or are the person's tools.
            own = """channel = ? and thread = ? and (turn = ?
                or key in (select 'call:' || id from calls where turn = ?)
                or (turn = '' and kind = 'tool' and user_id = ?))"""
            values = (thread.channel, thread.thread, turn, turn, question["user_id"])
            blank_arguments(db, own, *values, effects_too=False)
            return True
        return False

    def _erase_content(self, order: Request, scope: Scope, *, by_admin: bool) -> set[str]:
        """Returns the threads that had any."""
        db, places = self.db, set()
        theirs, values = _where(user_id=scope.user, place=scope.place)
        questions = f"select turn, place from requests where {theirs} and key = turn"
        for row in db.rows(f"{questions} and forgotten = 0", *values):
            self._erase_turn(row["turn"], order, FORGOTTEN, by_admin=by_admin)
            places.add(row["place"])
        places.update(str(job.place) for job in erase_jobs(db, theirs, *values))
        if scope.place:  # a scheduled post's thread stands for the run that wrote it
            posted = "key in (select turn from items where place = ?) and forgotten = 0"
            for row in db.rows(f"select * from requests where {posted}", str(scope.place)):
                if scope.user in ("", row["user_id"]):
                    self._erase_turn(row["turn"], order, FORGOTTEN, by_admin=by_admin)
                    places |= {row["place"], str(scope.place)}
        places.update(str(each.origin) for each in delete_schedules(db, theirs, *values))
        written, _ = _where(author=scope.user, place=scope.place)
        for rows in (f"reports where {theirs}", f"items where {written}"):
            places.update(db.column(f"select distinct place from {rows}", *values))
            db.execute(f"delete from {rows}", *values)
        return places

    def _erase_turn(self, turn: str, order: Request, ending: Ending, *, by_admin: bool) -> None:
        forgotten = FORGOTTEN_BY_ADMIN if by_admin else FORGOTTEN_BY_MEMBER
        self.db.execute("update requests set forgotten = ? where key = ?", forgotten, turn)
        end_turn(self.db, turn, ending, by=order.key)
        for call in calls_where(self.db, "turn = ?", turn):
            blank = encode(without_content(call))
            self.db.execute("update calls set body = ? where id = ?", blank, call.id)
