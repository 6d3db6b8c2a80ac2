"""Which of the chat's messages each transcript has taken in, and which it must never take."""

import time
from dataclasses import dataclass

from grokdesk.records import Item, Place, Request
from grokdesk.store.codec import decode
from grokdesk.store.database import Database, Section, transaction
from grokdesk.store.threads import drop_chain


@dataclass(frozen=True)
class Past:
    messages: set[str]  # read, or passed over for good
    questions: set[str]  # the keys of those that are turns of their own


def record_heard(db: Database, key: str, request: Request, item: Item) -> None:
    for message in item.messages:
        db.insert("heard", item=key, message=message, place=str(request.place), turn=request.turn)
    if item.read_until:
        sql = "update threads set read_until = ? where place = ?"
        db.execute(sql, item.read_until, str(request.place))


def record_forgetting(db: Database, user: str, place: Place | None) -> None:
    """The chat still has the words, so they would otherwise be read again."""
    scope = f"{user}/{place or ''}"
    db.execute("delete from forgettings where scope = ?", scope)
    db.insert("forgettings", scope=scope, microseconds=time.time_ns() // 1000)


class Heard(Section):
    @transaction
    def until(self, place: Place) -> str | None:
        """Where to read on from. An erasure can leave gaps anywhere, so then it is all read."""
        sql = "select read_until from threads where place = ? and erasures = 0"
        return self.db.value(sql, str(place)) or None

    @transaction
    def past(self, place: Place) -> Past:
        messages = self.db.column("select message from heard where place = ?", str(place))
        keys = self.db.column("select key from requests where place = ? and key = turn", str(place))
        return Past(set(messages), set(keys))

    @transaction
    def forgotten_until(self, sources: set[tuple[str, Place]]) -> dict[tuple[str, Place], float]:
        """For each author in a thread, the time up to which their words are forgotten."""
        latest = "select coalesce(max(microseconds), 0) from forgettings where scope in (?, ?, ?)"
        return {
            (user, place): self.db.value(latest, f"{user}/", f"/{place}", f"{user}/{place}") / 1e6
            for user, place in sources
        }

    @transaction
    def unsay(self, message: str) -> None:
        """Take a deleted message out of every transcript that has read it."""
        copies = "items where role = 'user' and key in (select item from heard where message = ?)"
        for place in self.db.column(f"select distinct place from {copies}", message):
            drop_chain(self.db, place)
        self.db.execute(f"delete from {copies}", message)

    @transaction
    def has_answered(self, place: Place) -> bool:
        answer = "select 1 from items where place = ? and role = 'assistant' limit 1"
        return bool(self.db.value(answer, str(place)))

    @transaction
    def not_a_question(self, request: Request) -> None:
        """Leave a message to be read with the rest of its thread."""
        self.db.execute("update requests set turn = '' where key = ?", request.key)
        # If it came late, a newer question has passed it over.
        self.db.execute(
            "update threads set read_until = '' where place = ? and read_until > ?",
            str(request.place),
            request.details["ts"],
        )

    @transaction
    def remarks(self, request: Request) -> tuple[str, ...]:
        bodies = self.db.column(
            """select body from items
               where turn = ? and request = ? and role in ('user', 'note') order by id""",
            request.turn,
            request.key,
        )
        return tuple(dict.fromkeys(r for body in bodies for r in decode(Item, body).remarks))
