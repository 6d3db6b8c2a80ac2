"""The messages that the bot has posted, its use of Slack's rate limits, and the directory."""

from grokdesk.db.database import Database
from grokdesk.db.schema import By, Erasure, Kept, Migration, OlderThan, Table
from grokdesk.records import Json
from grokdesk.runtime.tables import THREAD_IS_GONE, rewrite_requests

# An admin's copy of a card is outside the thread that waits for it.
_NO_OPEN_CARD = "owner not in (select 'card:' || id from calls where state <> 'finished')"


def _type_busy_notice(old: Json) -> Json | None:
    if not old["kind"].startswith("busy_"):
        return None
    ts = "" if old.get("is_root") else "0"
    return {"kind": "too_busy", "is_addressed": old["kind"] == "busy_answer", "ts": ts}


def _erase_profile(db: Database, erasure: Erasure) -> None:
    """The id, handle and role stay, by which an admin is found. Slack supplies the rest again."""
    if erasure.user and not (erasure.place or erasure.turn):
        sql = "update directory set body = null where kind = 'people' and id = ?"
        if db.execute(sql, erasure.user):
            db.request_scrub()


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
    Migration(
        "directory",
        """create table directory (
            kind text not null,
            id text not null,
            name text not null,
            role text not null,
            body text,
            seen_at real not null,
            primary key (kind, id)
        )""",
        "create index directory_by_name on directory (kind, name)",
        "create index directory_admins on directory (kind, role) where role = 'admin'",
        """create table directory_lists (
            kind text primary key,
            replica text not null,
            leased_at real not null,
            team integer not null default 0,
            next_page text not null default '',
            pages integer not null default 0,
            started_at real not null default 0,
            finished_at real not null default 0,
            last_pages text not null default '{}'
        )""",
        "create table directory_changes (id text not null, at real not null)",
        "create table direct_messages (user_id text primary key, channel text not null)",
    ),
    Migration(
        "private_questions",
        """create table private_questions (
            turn text primary key,
            user_id text not null,
            place text not null,
            asked_in text not null,
            created_at real not null
        )""",
        "create index private_questions_by_user on private_questions (user_id)",
        "create index private_questions_by_place on private_questions (place)",
        "create index private_questions_by_age on private_questions (created_at)",
    ),
]

TABLES = [
    Table(
        "directory",
        erase=_erase_profile,
        expire=Kept("Each reading of Slack's lists removes what they no longer hold."),
    ),
    Table.kept("directory_lists", "How far each of Slack's lists has been read."),
    Table("directory_changes", erase=By(user="id"), expire=OlderThan("at")),
    Table(
        "direct_messages",
        erase=By(user="user_id"),
        expire=Kept("Only the id of each person's direct message, which never changes."),
    ),
    Table(
        "posts",
        erase=Kept("Only ids, which keep a message from being posted twice."),
        expire=OlderThan("created_at", f"{THREAD_IS_GONE} and {_NO_OPEN_CARD}"),
    ),
    Table(
        "private_questions",
        erase=By(user="user_id", thread="place", turn="turn"),
        expire=OlderThan("created_at"),
    ),
    Table.kept("quotas", "The times of recent calls to Slack, overwritten as they pass."),
]
