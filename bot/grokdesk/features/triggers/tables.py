"""The tables of triggers."""

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Kept, Migration, Table
from grokdesk.features.triggers.store import delete_triggers


def _erase(db: Database, erasure: Erasure) -> None:
    if erasure.turn:
        made = "substr(id, 2) in (select substr(id, 1, 12) from calls where turn = ?)"
        delete_triggers(db, made, erasure.turn)
    else:
        theirs, values = erasure.where(user="user_id", thread="place")
        erasure.threads.update(str(each.made_in) for each in delete_triggers(db, theirs, *values))


MIGRATIONS = [
    Migration(
        "initial",
        """create table triggers (
            id text primary key,
            user_id text not null,
            place text not null,  -- the thread in which it was asked for
            channel text not null,
            body text not null,
            created_at real not null
        )""",
        "create index triggers_by_user on triggers (user_id)",
        "create index triggers_by_channel on triggers (channel)",
        """create table trigger_states (
            id text primary key,
            paused text not null default '',
            failures integer not null default 0,
            last_failed text not null default ''
        )""",
    ),
]

TABLES = [
    Table("triggers", erase=_erase, expire=Kept("A trigger lasts until it is deleted.")),
    Table.kept("trigger_states", "It has nobody's words, and goes with its trigger."),
]

AUDIT_KINDS = ["trigger"]
