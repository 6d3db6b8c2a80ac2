"""Which of the chat's messages each transcript has taken in, and which it must never take."""

import time
from dataclasses import dataclass

from grokdesk.agent.store.copies import erase_copies
from grokdesk.agent.store.threads import drop_chain
from grokdesk.db.database import Database, Repository, decode, encode, transaction
from grokdesk.records import Item, Question, Request, ThreadRef, TooBusy

_AGAIN = ":again"
_CLOCK_SKEW_MICROSECONDS = 600 * 10**6


@dataclass(frozen=True)
class Past:
    messages: set[str]  # read, or passed over for good
    questions: set[str]  # the keys of those that are turns of their own


@dataclass(frozen=True)
class Copy:
    """A message as one transcript holds it."""

    key: str
    asker: str  # for whom it was read
    item: Item


def second_key(key: str) -> str:
    """The key of a question that is taken again, since its first copy was not all of it."""
    return key + _AGAIN


def record_seen(db: Database, key: str, request: Request, item: Item) -> None:
    for message in item.messages:
        db.insert("heard", item=key, message=message, place=str(request.place), turn=request.turn)
    if item.read_until:
        sql = "update threads set read_until = ? where place = ?"
        db.execute(sql, item.read_until, str(request.place))


def record_forgetting(db: Database, user: str, place: ThreadRef | None) -> None:
    """The chat still has the words, so they would otherwise be read again."""
    scope = f"{user}/{place or ''}"
    db.execute("delete from forgettings where scope = ?", scope)
    db.insert("forgettings", scope=scope, microseconds=time.time_ns() // 1000)


def rewind_forgettings(db: Database, chat_time: float) -> None:
    """One that was stamped while the clock ran ahead would hide words that were said after it."""
    now = int(max(time.time(), chat_time) * 1e6)
    sql = "update forgettings set microseconds = ? where microseconds > ?"
    db.execute(sql, now, now + _CLOCK_SKEW_MICROSECONDS)


class SeenMessages(Repository):
    @transaction
    def until(self, place: ThreadRef) -> str | None:
        """Where to read on from. An erasure can leave gaps anywhere, so then it is all read."""
        sql = "select read_until from threads where place = ? and erasures = 0"
        return self.db.value(sql, str(place)) or None

    @transaction
    def past(self, place: ThreadRef) -> Past:
        messages = self.db.column("select message from heard where place = ?", str(place))
        keys = self.db.column("select key from requests where place = ? and key = turn", str(place))
        return Past(set(messages), {key.removesuffix(_AGAIN) for key in keys})

    @transaction
    def forgotten_until(
        self, sources: set[tuple[str, ThreadRef]]
    ) -> dict[tuple[str, ThreadRef], float]:
        """For each author in a thread, the time up to which their words are forgotten."""
        latest = "select coalesce(max(microseconds), 0) from forgettings where scope in (?, ?, ?)"
        return {
            (user, place): self.db.value(latest, f"{user}/", f"/{place}", f"{user}/{place}") / 1e6
            for user, place in sources
        }

    @transaction
    def remove_message(self, message: str) -> None:
        """Take a deleted message out of every transcript that has read it."""
        copies = "items where role = 'user' and key in (select item from heard where message = ?)"
        for place in self.db.column(f"select distinct place from {copies}", message):
            drop_chain(self.db, place)
        self.db.execute(f"delete from {copies}", message)
        erase_copies(self.db, message)

    @transaction
    def copies(self, place: ThreadRef, message: str, question: str) -> list[Copy]:
        """Where a transcript holds a message: as something read, or as the question of this key."""
        rows = self.db.rows(
            """select items.key, items.body, requests.user_id
               from items join requests on requests.key = items.turn
               where items.place = ? and role = 'user' and (items.turn in (?, ?)
                   or items.key in (select item from heard where message = ?))""",
            str(place),
            question,
            second_key(question),
            message,
        )
        found = [Copy(row["key"], row["user_id"], decode(Item, row["body"])) for row in rows]
        return [each for each in found if each.item.messages in ((), (message,))]

    @transaction
    def rewrite(self, key: str, item: Item) -> None:
        """Replace an item, unless it has been erased, and drop whatever holds its old words."""
        for row in self.db.rows("select id, place from items where key = ?", key):
            self.db.execute("update items set body = ? where key = ?", encode(item), key)
            drop_chain(self.db, row["place"], row["id"])

    @transaction
    def has_answered(self, place: ThreadRef) -> bool:
        answer = "select 1 from items where place = ? and role = 'assistant' limit 1"
        return bool(self.db.value(answer, str(place)))

    @transaction
    def not_a_question(self, request: Question | TooBusy) -> None:
        """Leave a message to be read with the rest of its thread."""
        self.db.execute("update requests set turn = '' where key = ?", request.key)
        # If it came late, a newer question has passed it over.
        self.db.execute(
            "update threads set read_until = '' where place = ? and read_until > ?",
            str(request.place),
            request.ts,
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
