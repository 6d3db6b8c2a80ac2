"""The messages that the bot has posted, and its use of Slack's rate limits."""

from grokdesk.db.schema import Kept, Migration, OlderThan, Table
from grokdesk.records import Json
from grokdesk.runtime.tables import THREAD_IS_GONE, rewrite_requests

# An admin's copy of a card is outside the thread that waits for it.
_NO_OPEN_CARD = "owner not in (select 'card:' || id from calls where state <> 'finished')"


def _type_busy_notice(old: Json) -> Json | None:
    if not old["kind"].startswith("busy_"):
        return None
    ts = "" if old.get("is_root") else "0"
    return {"kind": "too_busy", "is_addressed": old["kind"] == "busy_answer", "ts": ts}


MIGRATIONS = [
    Migration(
        "initial",
        "create table quotas (key text primary key, body text not null)",
        """create table posts (
            id integer primary key autoincrement,
            key text not null unique,
            owner text not null,
            place text not null,
            streamed integer not null,
            ts text not null default '',
            complete integer not null default 0,
            created_at real not null
        )""",
        "create index posts_by_owner on posts (owner)",
        "create index posts_by_place on posts (place)",
        "create index posts_by_age on posts (created_at)",
        in_format_1=True,
    ),
    Migration("typed_requests", rewrite_requests(_type_busy_notice)),
]

TABLES = [
    Table(
        "posts",
        erase=Kept("Only ids, which keep a message from being posted twice."),
        expire=OlderThan("created_at", f"{THREAD_IS_GONE} and {_NO_OPEN_CARD}"),
    ),
    Table.kept("quotas", "The times of recent calls to Slack, overwritten as they pass."),
]
