"""Threads, their transcripts and their calls, and how they are erased and expire."""

import json

from grokdesk.agent.store.calls import FORGOTTEN_BY_ADMIN, FORGOTTEN_BY_MEMBER, without_content
from grokdesk.agent.store.threads import drop_chain, erase_copies, record_forgetting
from grokdesk.agent.store.transcript import calls_where
from grokdesk.agent.turn import WITHDRAWN, Ending, end_turn
from grokdesk.db.database import Database, encode
from grokdesk.db.schema import EXPIRY_BATCH, By, Dialect, Erasure, Kept, Migration, Table, With
from grokdesk.privacy.audit import blank_arguments
from grokdesk.records import Json, Notice, ThreadRef
from grokdesk.runtime.tables import THREAD_IS_IDLE, rewrite_requests

FORGOTTEN = Ending(Notice("Stopped, because I was asked to forget this."), erase=True)

_CALL_NAME: dict[Dialect, str] = {
    "sqlite": "json_extract(body, '$.name')",
    "postgres": """substring(body from '"name": "([^"]*)"')""",  # its JSON type refuses a NUL
}


def _erase_threads(db: Database, erasure: Erasure) -> None:
    """Erase the turns that are covered, then all that was derived from the changed threads."""
    if erasure.turn:
        _erase_turn(db, erasure.turn, WITHDRAWN, erasure)
        return
    record_forgetting(db, erasure.user, erasure.place)
    theirs, values = erasure.where(user="user_id", thread="place")
    questions = f"select turn, place from requests where {theirs} and key = turn and forgotten = 0"
    for row in db.rows(questions, *values):
        _erase_turn(db, row["turn"], FORGOTTEN, erasure)
        erasure.threads.add(row["place"])
    if erasure.place:  # a turn that ran elsewhere may have posted this thread's first message
        posted = "key in (select turn from items where place = ?) and forgotten = 0"
        for row in db.rows(f"select * from requests where {posted}", str(erasure.place)):
            if erasure.user in ("", row["user_id"]):
                _erase_turn(db, row["turn"], FORGOTTEN, erasure)
                erasure.threads.update((row["place"], str(erasure.place)))
    By(user="author", thread="place").delete(db, "items", erasure)
    erasure.threads.update(erase_copies(db, f"{erasure.user}/{erasure.place or ''}"))
    for place in erasure.threads:
        drop_chain(db, place)


def _erase_turn(db: Database, turn: str, ending: Ending, erasure: Erasure) -> None:
    forgotten = FORGOTTEN_BY_ADMIN if erasure.by_admin else FORGOTTEN_BY_MEMBER
    db.execute("update requests set forgotten = ? where key = ?", forgotten, turn)
    end_turn(db, turn, ending, by=erasure.order)
    for call in calls_where(db, "turn = ?", turn):
        db.execute("update calls set body = ? where id = ?", encode(without_content(call)), call.id)


def _expire_threads(db: Database, before: float) -> int:
    idle = f"select place from threads where updated_at < ? and {THREAD_IS_IDLE} limit ?"
    places = db.column(idle, before, EXPIRY_BATCH)
    for place in places:
        for table in ("threads", "items", "heard", "calls", "copies", "fetches"):
            db.execute(f"delete from {table} where place = ?", place)
        thread = ThreadRef.parse(place)
        blank_arguments(db, "channel = ? and thread = ?", thread.channel, thread.thread)
        db.execute("update responses set condemned = 1 where place = ?", place)
    return len(places)


def _type_request(old: Json) -> Json | None:
    if old["kind"] in ("answer", "follow_up"):
        kind = "answer" if old["key"] == old["turn"] else "resume"
        return {"kind": kind, "is_addressed": old["kind"] == "answer"}
    return {"call": old["text"]} if old["kind"] == "expire" else None


def _rename_button_kinds(db: Database) -> None:
    """0.1.0 called a button's action its kind."""
    for row in db.rows("select key, ending from requests where ending like '%\"kind\"%'"):
        ending = json.loads(row["ending"])
        for button in ending["notice"]["buttons"]:
            button["action"] = button.pop("kind")
        db.execute("update requests set ending = ? where key = ?", json.dumps(ending), row["key"])


MIGRATIONS = [
    Migration(
        "initial",
        """create table threads (
            place text primary key,
            response_id text not null default '',
            settings text not null default '',  -- what the chain was started with
            last_item integer not null default 0,  -- the newest item in the chain
            tokens integer not null default 0,
            summary text not null default '',
            summarised integer not null default 0,  -- the newest item that the summary covers
            summarised_for text not null default '',  -- the request that needed it
            erasures integer not null default 0,
            read_until text not null default '',  -- messages before this time have been read
            private integer not null default 0,
            updated_at real not null
        )""",
        """create table items (
            id integer primary key autoincrement,
            key text not null unique,
            place text not null,
            turn text not null,
            request text not null,
            author text not null,
            role text not null,
            body text not null
        )""",
        "create index items_by_place on items (place, id)",
        "create index items_by_turn on items (turn, id)",
        """create table heard (
            item text not null,
            message text not null,
            place text not null,
            turn text not null,
            primary key (message, item)
        )""",
        "create index heard_by_place on heard (place)",
        "create index heard_by_turn on heard (turn)",
        """create table calls (
            position integer primary key autoincrement,
            id text not null unique,
            place text not null,
            turn text not null,
            request text not null,
            state text not null,
            outcome text,
            answered integer not null default 0,  -- the transcript has a tool result for it
            told integer not null default 0,  -- the transcript has its outcome
            body text not null
        )""",
        "create index calls_by_place on calls (place, told)",
        "create index calls_by_turn on calls (turn)",
        "create index calls_by_request on calls (request)",
        "create index open_calls on calls (position) where state <> 'finished'",
        "create index threads_by_age on threads (updated_at)",
        "create index items_by_author on items (author)",
        """create table claims (
            key text primary key,
            holder text not null,
            expires_at real not null
        )""",
        "create index claims_by_expiry on claims (expires_at)",
        in_format_1=True,
    ),
    Migration(
        "claim_times_and_provenance",
        "alter table claims add column taken_at real not null default 0",
        "alter table threads add column only_source text not null default ''",
        """create table fetches (
            place text not null,
            key text not null,
            body text not null,
            primary key (place, key)
        )""",
        {
            dialect: f"""insert into fetches
                select place, id, '{{"key": "' || id || '", "source": "' || {name} || '"}}'
                from calls where outcome = 'done'"""
            for dialect, name in _CALL_NAME.items()
        },
        """insert into fetches select distinct place, 'collections_search',
            '{"key": "collections_search", "source": "collections_search"}'
            from items where role = 'assistant' and body like '%"collections_search"%'""",
        """create table copies (
            source text not null,  -- a message's id, or a scope of forgetting that covers it
            holder text not null,  -- an item's key or a call's id
            place text not null,
            primary key (source, holder)
        )""",
        "create index copies_by_holder on copies (holder)",
        "create index copies_by_place on copies (place)",
        # Messages and files with internal data. It outlives their threads, as they do in Slack.
        "create table marked (id text primary key)",
        """insert into marked select distinct ts from posts
            where ts <> '' and place in (select place from threads where private = 1)""",
    ),
    Migration("typed_requests", rewrite_requests(_type_request), _rename_button_kinds),
    Migration(
        "indexes_of_open_work",
        "drop index open_questions",
        """create index asked_questions on requests (user_id)
            where body is not null and key = turn and place not like '%:~%'""",
        "create index turns_by_user on requests (user_id, turn) where body is not null",
        "create index pending_keys on requests (key) where body is not null",
        "create index ended_requests on requests (ending) where body is not null and ending > ''",
        "create index claims_by_age on claims (taken_at)",
    ),
]

TABLES = [
    Table("threads", erase=_erase_threads, expire=_expire_threads),
    Table("items", erase=With("threads"), expire=With("threads")),
    Table("heard", erase=With("threads"), expire=With("threads")),
    Table("calls", erase=With("threads"), expire=With("threads")),
    Table("copies", erase=With("threads"), expire=With("threads")),
    Table("fetches", erase=Kept("Only where internal data came from."), expire=With("threads")),
    Table.kept("marked", "Ids of messages and files with internal data, which stay in Slack."),
    Table.kept("claims", "Only digests. Lapsed ones are deleted whenever one is taken."),
]

AUDIT_KINDS = ["action", "tool"]
