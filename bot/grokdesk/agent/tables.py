"""Threads, their transcripts and their calls, and how they are erased and expire."""

import json
from collections.abc import Sequence

from grokdesk.agent.store.calls import FORGOTTEN_BY_ADMIN, FORGOTTEN_BY_MEMBER, without_content
from grokdesk.agent.store.loaded import unload_tools
from grokdesk.agent.store.threads import drop_chain, erase_copies, record_forgetting
from grokdesk.agent.store.transcript import calls_where
from grokdesk.agent.turn import WITHDRAWN, Ending, end_turn
from grokdesk.db.database import Database, encode, marks
from grokdesk.db.schema import (
    EXPIRY_BATCH,
    By,
    Dialect,
    Erasure,
    Kept,
    Migration,
    OlderThan,
    Table,
    With,
)
from grokdesk.privacy.audit import blank_arguments
from grokdesk.privacy.erasure import OpenErasure, ThreadByThread
from grokdesk.records import CallState, Json, Notice, ThreadRef
from grokdesk.runtime.tables import THREAD_IS_IDLE, rewrite_requests

FORGOTTEN = Ending(Notice("Stopped, because I was asked to forget this."), erase=True)
TURNS_AT_ONCE = 50

# A turn that ran elsewhere may have posted a thread's first message.
_IN_THREAD = """key in (select key from requests where place = ?
    union select turn from items where place = ?)"""

_CALL_NAME: dict[Dialect, str] = {
    "sqlite": "json_extract(body, '$.name')",
    "postgres": """substring(body from '"name": "([^"]*)"')""",  # its JSON type refuses a NUL
}


def _start_erasing(db: Database, erasure: Erasure) -> None:
    if not erasure.turn:
        record_forgetting(db, erasure.user, erasure.place)
        return
    for place, first in _erase_turns(db, [erasure.turn], WITHDRAWN, erasure).items():
        drop_chain(db, place, first)
        unload_tools(db, place)


def _covered_turns(erasure: OpenErasure) -> tuple[str, list[object]]:
    """The condition on `requests` for the questions that are yet to be erased."""
    terms: dict[str, list[object]] = {"id <= ?": [erasure.last_request]}
    if erasure.user:
        terms["user_id = ?"] = [erasure.user]
    if erasure.place:
        terms[_IN_THREAD] = [str(erasure.place)] * 2
    values = [value for each in terms.values() for value in each]
    return " and ".join(["key = turn and forgotten = 0", *terms]), values


def _source(erasure: Erasure) -> str:
    return f"{erasure.user}/{erasure.place or ''}"


def _threads_to_erase(db: Database, erasure: OpenErasure) -> set[str]:
    covered, values = _covered_turns(erasure)
    written, by = erasure.where(user="author", thread="place")
    found = [
        db.defer(f"select distinct place from requests where {covered}", *values),
        db.defer(f"select distinct place from items where {written}", *by),
        db.defer("select distinct place from copies where source = ?", _source(erasure)),
    ]
    return {place for each in found for place in each.column()}


def _erase_in_thread(db: Database, erasure: OpenErasure, place: str) -> bool:
    """Erase some of a thread's covered turns and, with the last of them, all that was derived."""
    # `|| ''` rules out the index by person, who may have far more rows than the thread.
    asked = db.defer(
        f"""select key from requests
            where {_IN_THREAD} and key = turn and forgotten = 0 and id <= ?
            and (? = '' or user_id || '' = ?)
            and (? = '' or {_IN_THREAD}) limit {TURNS_AT_ONCE + 1}""",
        *(place, place, erasure.last_request, erasure.user, erasure.user),
        *[str(erasure.place or "")] * 3,
    )
    written, by = erasure.where(user="author || ''", thread="place")
    theirs = f"items where place = ? and id <= ? and {written}"
    words = db.defer(f"select 1 from {theirs} limit 1", place, erasure.last_item, *by)
    copies = db.defer(
        "select 1 from copies where source = ? and place = ?", _source(erasure), place
    )
    turns = asked.column()
    has_more = len(turns) > TURNS_AT_ONCE
    changed = set(_erase_turns(db, turns[:TURNS_AT_ONCE], FORGOTTEN, erasure) if turns else ())
    if has_more:
        changed.discard(place)
    elif turns or words.value() or copies.value() or place in erasure.threads:
        db.defer(f"delete from {theirs}", place, erasure.last_item, *by)
        if copies.value():
            erase_copies(db, _source(erasure), place)
        changed.add(place)
    for each in changed:
        drop_chain(db, each)
        unload_tools(db, each)
    return has_more


def _erase_turns(
    db: Database, turns: Sequence[str], ending: Ending, erasure: Erasure
) -> dict[str, int]:
    """Erase turns, and return the id of the first item that went in each of their threads."""
    listed = f"in ({marks(turns)})"
    homes = db.defer(f"select distinct place from requests where key {listed}", *turns)
    starts = db.defer(
        f"select place, min(id) as id from items where turn {listed} group by place", *turns
    )
    first = {row["place"]: row["id"] for row in starts.rows()}
    for place in sorted({*homes.column(), *first}):
        db.lock(place)
    forgotten = FORGOTTEN_BY_ADMIN if erasure.by_admin else FORGOTTEN_BY_MEMBER
    db.defer(f"update requests set forgotten = ? where key {listed}", forgotten, *turns)
    for table in ("items", "heard"):
        db.defer(f"delete from {table} where turn {listed}", *turns)
    pending = db.defer(
        f"select turn from requests where turn {listed} and body is not null", *turns
    )
    calls = calls_where(db, f"turn {listed}", *turns)
    unfinished = (call.turn for call in calls if call.state is not CallState.FINISHED)
    if still_open := {*pending.column(), *unfinished}:
        for turn in still_open:
            end_turn(db, turn, ending, by=erasure.order)
        calls = calls_where(db, f"turn {listed}", *turns)
    for call in calls:
        sql = "update calls set body = ?, answered = 1, told = 1 where id = ?"
        db.defer(sql, encode(without_content(call)), call.id)
    db.request_scrub()
    return first


def _expire_threads(db: Database, before: float) -> int:
    idle = f"threads where updated_at < ? and {THREAD_IS_IDLE} order by updated_at limit ?"
    if not (places := db.column(f"select place from {idle}", before, EXPIRY_BATCH)):
        return 0
    listed = f"place in ({marks(places)})"
    for table in ("threads", "items", "heard", "calls", "copies", "fetches"):
        db.defer(f"delete from {table} where {listed}", *places)
    for thread in map(ThreadRef.parse, places):
        blank_arguments(db, "channel = ? and thread = ?", thread.channel, thread.thread)
    db.defer(f"update responses set condemned = 1 where {listed}", *places)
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
        "create index forgettings_by_age on forgettings (microseconds)",
        "alter table calls add column user_id text not null default ''",
        """update calls set user_id = (select user_id from requests where key = calls.turn)
            where state <> 'finished' and exists (select 1 from requests where key = calls.turn)""",
        "create index open_calls_by_user on calls (user_id) where state <> 'finished'",
    ),
    Migration(
        "loaded_tools", "alter table threads add column loaded_tools text not null default '{}'"
    ),
    Migration(
        "clips",
        """create table clips (
            file text primary key,
            message text not null,
            user_id text not null,
            place text not null,
            words text,  -- null from when it is sent for transcription until the answer comes
            sends integer not null default 1,
            created_at real not null
        )""",
        "create index clips_by_message on clips (message)",
        "create index clips_by_user on clips (user_id)",
        "create index clips_by_place on clips (place)",
        "create index clips_by_age on clips (created_at)",
    ),
]

TABLES = [
    Table(
        "threads",
        erase=ThreadByThread(start=_start_erasing, find=_threads_to_erase, step=_erase_in_thread),
        expire=_expire_threads,
    ),
    Table("clips", erase=By(user="user_id", thread="place"), expire=OlderThan("created_at")),
    Table("items", erase=With("threads"), expire=With("threads")),
    Table("heard", erase=With("threads"), expire=With("threads")),
    Table("calls", erase=With("threads"), expire=With("threads")),
    Table("copies", erase=With("threads"), expire=With("threads")),
    Table("fetches", erase=Kept("Only where internal data came from."), expire=With("threads")),
    Table.kept("marked", "Ids of messages and files with internal data, which stay in Slack."),
    Table.kept("claims", "Only digests. Lapsed ones are deleted whenever one is taken."),
]

AUDIT_KINDS = ["action", "tool"]
