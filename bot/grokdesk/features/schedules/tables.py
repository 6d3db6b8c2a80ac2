"""The table of schedules."""

import json
from functools import partial

from grokdesk.db.database import Database
from grokdesk.db.schema import Migration, Table
from grokdesk.features.schedules.store import SCHEDULES, delete_schedules
from grokdesk.records import Json
from grokdesk.runtime.tables import rewrite_requests


def _expire(db: Database, before: float) -> int:
    """Delete those that have had no next run since before this time."""
    return len(delete_schedules(db, "idle_since < ?", before))


def _origin(flags: Json) -> str:
    """0.1.0 marked a run, and each of its calls, with two flags."""
    return "watch" if flags.get("watch") else "schedule" if flags.get("unattended") else ""


def _type_request(old: Json) -> Json | None:
    if old["kind"] == "schedule_due":
        return {"schedule": old["text"]}
    if old["kind"] in ("unattended", "answer", "resume") and _origin(old):
        return {"kind": "answer" if old["key"] == old["turn"] else "resume", "origin": _origin(old)}
    return None


def _set_call_origins(db: Database) -> None:
    for row in db.rows("select id, body from calls where state <> 'finished'"):
        call = json.loads(row["body"])
        call["origin"] = _origin(call.pop("setting"))
        db.execute("update calls set body = ? where id = ?", json.dumps(call), row["id"])


MIGRATIONS = [
    Migration(
        "initial",
        """create table schedules (
            id text primary key,
            user_id text not null,
            place text not null,  -- the thread in which it was asked for
            body text not null,
            idle_since real,  -- set while it has no run ahead
            created_at real not null
        )""",
        "create index schedules_by_user on schedules (user_id)",
        in_format_1=True,
    ),
    Migration("typed_requests", rewrite_requests(_type_request), _set_call_origins),
    Migration("by_age", "create index schedules_by_age on schedules (created_at, id)"),
]

TABLES = [Table("schedules", erase=partial(SCHEDULES.erase, delete_schedules), expire=_expire)]

AUDIT_KINDS = ["schedule"]
