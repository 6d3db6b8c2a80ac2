"""What is known about a thread: its row, the messages it has read, and where its data came from."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from grokdesk.agent.store.clips import erase_clips
from grokdesk.db.database import (
    ROWS_AT_ONCE,
    SKIP_EXISTING,
    Database,
    Repository,
    decode,
    encode,
    insert_rows,
    marks,
    read_only,
    retry_on_outage,
    thread_transaction,
    transaction_on,
)
from grokdesk.records import Call, Item, Json, Question, ThreadRef, TooBusy


def _select_in(db: Database, select: str, values: Iterable[str]) -> list[Json]:
    """The rows of a statement that ends in a column's name, where that is one of the values."""
    keys = list(values)
    batches = (keys[start : start + ROWS_AT_ONCE] for start in range(0, len(keys), ROWS_AT_ONCE))
    return [row for each in batches for row in db.rows(f"{select} in ({marks(each)})", *each)]


def touch_thread(
    db: Database, place: ThreadRef, *, private: bool, source: str = "", read_until: str = ""
) -> None:
    """Create or update a thread's row. A private mark, once set, is never cleared."""
    db.defer(
        """insert into threads (place, updated_at, private, only_source, read_until)
           values (?, ?, ?, ?, ?)
           on conflict (place) do update set updated_at = excluded.updated_at,
               read_until = coalesce(nullif(excluded.read_until, ''), threads.read_until),
               private = threads.private | excluded.private,
               only_source = case
                   when excluded.private = 0 then threads.only_source
                   when threads.private = 0 or threads.only_source = excluded.only_source
                       then excluded.only_source
                   else '' end""",
        str(place),
        time.time(),
        int(private),
        source,
        read_until,
    )


def record_response(db: Database, place: ThreadRef, response_id: str, erasures: int) -> None:
    """Note a response that the provider stores, so that it can be deleted later.

    If the thread's count of erasures has changed, it holds something erased, and must go at once.
    """
    if response_id:
        db.defer(
            """insert into responses (id, place, condemned) values (?, ?,
                   (select 1 - count(*) from threads where place = ? and erasures = ?))
               on conflict do nothing""",
            response_id,
            str(place),
            str(place),
            erasures,
        )


def drop_chain(db: Database, place: str, first_erased: int = 0) -> None:
    """After an erasure, drop everything derived from the thread's items.

    That is the chain, the responses at the provider (each holds all those before it), the traces
    in the database file, and the summary unless it ends before the erased items.
    """
    db.lock(place)  # an erasure may have begun in another thread
    db.defer("update responses set condemned = 1 where place = ?", place)
    db.request_scrub()
    db.defer(
        "update threads set summary = '', summarised = 0 where place = ? and summarised >= ?",
        place,
        first_erased,
    )
    db.defer("update threads set response_id = '', erasures = erasures + 1 where place = ?", place)
    drop_blobs(db, place)


def drop_blobs(db: Database, place: str) -> None:
    """Delete the model's encrypted reasoning, which can hold anything that was said."""
    for row in db.rows("select id, body from items where place = ? and role = 'assistant'", place):
        if (item := decode(Item, row["body"])).blob:
            body = encode(replace(item, blob=""))
            db.defer("update items set body = ? where id = ?", body, row["id"])


ERASED_RESULT = "[This result held a message that has since been changed or erased. Read it again.]"
ERASED = "erased"  # the source, in `copies`, of a result that was erased
ON_CARD = ":card"  # after a call's id, the holder of what its card's `thread_only` lines quote


def record_copies(db: Database, holder: str, place: ThreadRef, sources: Iterable[str]) -> None:
    """Note what a transcript item (by its key) or a call's result (by its id) holds."""
    rows = [(source, holder, str(place)) for source in sources]
    insert_rows(db, "copies (source, holder, place)", rows, SKIP_EXISTING)


def erase_copies(db: Database, source: str, only_in: str = "") -> set[str]:
    """Erase whatever holds a source, in one thread or all, and return the threads it was in."""
    sql = "select holder, place from copies where source = ? and ? in ('', place) order by place"
    rows = db.rows(sql, source, only_in)
    for holder, place in ((row["holder"], row["place"]) for row in rows):
        db.lock(place)
        db.defer("delete from items where key = ?", holder)
        db.defer("delete from copies where holder = ?", holder)
        for body in db.column("select body from calls where id = ?", holder):
            _erase_result(db, decode(Call, body))
        if (denied := holder.removesuffix(":reason")) != holder:
            for body in db.column("select body from calls where id = ?", denied):
                blank = encode(replace(decode(Call, body), reason=""))
                db.defer("update calls set body = ? where id = ?", blank, denied)
        if holder.endswith(ON_CARD):
            _erase_quotes(db, holder.removesuffix(ON_CARD))
        drop_chain(db, place)
    return {row["place"] for row in rows}


def _erase_quotes(db: Database, call_id: str) -> None:
    for body in db.column("select body from calls where id = ?", call_id):
        call = decode(Call, body)
        shown = {label: text for label, text in call.shown.items() if label not in call.thread_only}
        db.defer(
            "update calls set body = ? where id = ?", encode(replace(call, shown=shown)), call_id
        )


def _erase_result(db: Database, call: Call) -> None:
    record_copies(db, call.id, call.place, [ERASED])  # it may still be running
    body = encode(replace(call, result=ERASED_RESULT, citations=()))
    db.defer("update calls set body = ? where id = ?", body, call.id)
    for key in (f"{call.id}:tool", f"{call.id}:note"):
        for told in db.column("select body from items where key = ?", key):
            body = encode(replace(decode(Item, told), text=ERASED_RESULT, cited=()))
            db.defer("update items set body = ? where key = ?", body, key)


@dataclass(frozen=True)
class Fetch:
    """Where one result in a thread came from."""

    key: str  # the call's id, or a tool's name
    source: str  # the action or tool
    audiences: tuple[Json, ...] = ()  # the parts of the action that had lists of their own


def record_fetch(db: Database, place: ThreadRef, fetch: Fetch) -> None:
    db.defer_insert("fetches", place=str(place), key=fetch.key, body=encode(fetch))


def fetches_in(db: Database, place: ThreadRef) -> tuple[Fetch, ...]:
    bodies = db.column("select body from fetches where place = ? order by key", str(place))
    return tuple(decode(Fetch, body) for body in bodies)


class Provenance(Repository):
    """Records where data came from, and where the bot has put it."""

    @retry_on_outage
    @thread_transaction
    def add_fetch(self, place: ThreadRef, fetch: Fetch) -> None:
        record_fetch(self.db, place, fetch)

    @transaction_on(lambda _holder, place, _sources: [place])
    def add_copies(self, holder: str, place: ThreadRef, sources: Iterable[str]) -> None:
        record_copies(self.db, holder, place, sources)

    @thread_transaction
    def pass_on_mark(self, place: ThreadRef, owner: str) -> None:
        """If this thread is marked, so is whatever will be posted or uploaded under this key."""
        if self._is_private(place):
            self.db.defer_insert("marked", id=owner)

    @read_only
    def any_marked(self, threads: Iterable[ThreadRef], ids: Iterable[str]) -> bool:
        """Whether any of these threads, messages (by time stamp) or files holds internal data."""
        private = "select 1 from threads where private = 1 and place"
        return bool(
            _select_in(self.db, private, map(str, threads))
            or _select_in(self.db, "select 1 from marked where id", ids)
        )

    def _is_private(self, place: ThreadRef) -> bool:
        return bool(self.db.value("select private from threads where place = ?", str(place)))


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
    """The key for a question's second copy, used when the first copy was incomplete."""
    return key + _AGAIN


def forgetting_scopes(author: str, place: ThreadRef) -> tuple[str, ...]:
    """The scopes, in `forgettings` and `copies`, that cover what someone wrote in a thread."""
    return (f"/{place}", f"{author}/", f"{author}/{place}") if author else (f"/{place}",)


def record_forgetting(db: Database, user: str, place: ThreadRef | None) -> None:
    """Note when an erasure happened, so that older messages are not read from Slack again."""
    scope = f"{user}/{place or ''}"
    db.defer("delete from forgettings where scope = ?", scope)
    db.defer_insert("forgettings", scope=scope, microseconds=time.time_ns() // 1000)


def rewind_forgettings(db: Database, chat_time: float) -> None:
    """Correct erasure times from a clock that ran ahead, which would hide newer messages."""
    now = int(max(time.time(), chat_time) * 1e6)
    sql = "update forgettings set microseconds = ? where microseconds > ?"
    db.defer(sql, now, now + _CLOCK_SKEW_MICROSECONDS)


class SeenMessages(Repository):
    """Which Slack messages each transcript has read, and which it must never read."""

    @read_only
    def until(self, place: ThreadRef) -> str | None:
        """The time up to which a thread has been read. None after an erasure, which leaves gaps."""
        sql = "select read_until from threads where place = ? and erasures = 0"
        return self.db.value(sql, str(place)) or None

    @read_only
    def past(self, place: ThreadRef) -> Past:
        rows = self.db.rows(
            """select message as name, 0 as is_question from heard where place = ?
               union all select key, 1 from requests where place = ? and key = turn""",
            str(place),
            str(place),
        )
        return Past(
            {row["name"] for row in rows if not row["is_question"]},
            {row["name"].removesuffix(_AGAIN) for row in rows if row["is_question"]},
        )

    @read_only
    def forgotten_until(self, scopes: set[str]) -> dict[str, float]:
        """For each scope that has been forgotten, the time up to which that holds."""
        rows = _select_in(self.db, "select * from forgettings where scope", scopes)
        return {row["scope"]: row["microseconds"] / 1e6 for row in rows}

    @transaction_on()
    def withhold(self, channel: str, ts: str) -> None:
        """Keep one message from ever being read for the model, as if it had been forgotten."""
        until = max(time.time(), float(ts)) + 1
        self.db.defer_insert("forgettings", scope=f"{channel}:{ts}", microseconds=int(until * 1e6))

    @transaction_on()
    def remove_message(self, message: str) -> None:
        """Take a deleted message out of every transcript that has read it."""
        copies = "items where role = 'user' and key in (select item from heard where message = ?)"
        for place in self.db.column(f"select distinct place from {copies} order by 1", message):
            drop_chain(self.db, place)
            self.db.defer(f"delete from {copies} and place = ?", message, place)
        erase_copies(self.db, message)
        erase_clips(self.db, message)

    @read_only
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

    @thread_transaction
    def rewrite(self, place: ThreadRef, key: str, item: Item) -> None:
        """Replace an item, unless it has been erased, and drop whatever holds its old words."""
        for number in self.db.column("select id from items where key = ?", key):
            self.db.defer("update items set body = ? where key = ?", encode(item), key)
            drop_chain(self.db, str(place), number)

    @read_only
    def has_answered(self, place: ThreadRef) -> bool:
        answer = "select 1 from items where place = ? and role = 'assistant' limit 1"
        return bool(self.db.value(answer, str(place)))

    @thread_transaction
    def not_a_question(self, request: Question | TooBusy) -> None:
        """Treat a message as ordinary thread context, not as a turn of its own."""
        self.db.defer("update requests set turn = '' where key = ?", request.key)
        # If it came late, a newer question has passed it over.
        self.db.defer(
            "update threads set read_until = '' where place = ? and read_until > ?",
            str(request.place),
            request.ts,
        )
