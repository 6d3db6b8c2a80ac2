"""The journal of requests, and the stored manifest."""

import json
from collections.abc import Callable

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Migration, OlderThan, Step, Table
from grokdesk.records import Json
from grokdesk.runtime.queue import decode_request, encode_request
from grokdesk.runtime.replicas.schema import create_queue

# Conditions on a row that has a `place`.
THREAD_IS_IDLE = """place not in (select place from requests where body is not null)
    and place not in (select place from calls where state <> 'finished')"""
# With `not in`, PostgreSQL would read every thread for each row.
THREAD_IS_GONE = f"""not exists (select 1 from (select place as kept from threads) as live
    where kept = place) and {THREAD_IS_IDLE}"""


def rewrite_requests(changes: Callable[[Json], Json | None]) -> Step:
    """A migration step that sets, in each pending request's JSON, the fields that are returned."""

    def step(db: Database) -> None:
        for row in db.rows("select key, body from requests where body is not null"):
            if changed := changes(old := json.loads(row["body"])):
                body = json.dumps(old | changed)
                db.execute("update requests set body = ? where key = ?", body, row["key"])

    return step


def _flatten_details(old: Json) -> Json:
    """0.1.0 kept most fields in `details`. Each kind's owner renames them in a later step."""
    details: Json = old["details"]
    new = details | {"turn": old["turn"], "asked_in_turn": details.get("turn", ""), "details": None}
    if "on_whisper" in details:
        new |= {"kind": "click", "action": old["kind"], "value": old["text"]}
    return new


def _blank_requests(db: Database, erasure: Erasure) -> None:
    """Take the words out of pending requests. A finished one has none."""
    if erasure.turn:
        return
    theirs, values = erasure.where(user="user_id", thread="place")
    bodies = db.column(f"select body from requests where body is not null and {theirs}", *values)
    for request in map(decode_request, bodies):
        if (blank := request.without_content()) != request:
            body = encode_request(blank)
            db.execute("update requests set body = ? where key = ?", body, request.key)


MIGRATIONS = [
    Migration(
        "initial",
        """create table requests (
            id integer primary key autoincrement,
            key text not null unique,
            user_id text not null,
            place text not null,
            turn text not null,
            body text,  -- cleared once the request is done
            due_at real not null default 0,
            ending text,  -- why its turn ended early
            remote_open integer not null default 0,  -- remote MCP was offered; no answer is saved
            forgotten integer not null default 0,  -- nothing more of its turn may be kept
            created_at real not null
        )""",
        "create index pending_requests on requests (id) where body is not null",
        "create index open_questions on requests (user_id) where body is not null and key = turn",
        "create table last_manifest (settings text not null)",
        """create table manifest (
            settings text not null,  -- in force on every replica
            seed text not null,  -- the file as it was last taken in
            digest text not null  -- of that file
        )""",
        "create table manifest_seeds (digest text primary key)",
        "create index requests_by_user on requests (user_id)",
        "create index requests_by_place on requests (place)",
        "create index requests_by_age on requests (created_at)",
        "create index pending_turns on requests (turn) where body is not null",
        in_format_1=True,
    ),
    Migration("typed_requests", rewrite_requests(_flatten_details)),
    Migration("own_queue", create_queue),
]

TABLES = [
    Table("requests", erase=_blank_requests, expire=OlderThan("created_at", THREAD_IS_GONE)),
    Table.kept("queue", "The keys of pending requests, and who holds each, on PostgreSQL."),
    Table.kept("replicas", "Heartbeats, on PostgreSQL."),
    Table.kept("manifest", "The settings in force."),
    Table.kept("last_manifest", "The settings that the audit log compares the next with."),
    Table.kept("manifest_seeds", "Digests of manifest files, so an old one is not taken in again."),
]

AUDIT_KINDS = ["manifest", "failure"]
