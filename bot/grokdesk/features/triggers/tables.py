"""The tables of triggers."""

from functools import partial

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Kept, Migration, OlderThan, Table
from grokdesk.features.triggers.store import TRIGGERS, delete_triggers


def _erase_repeat_keys(db: Database, erasure: Erasure) -> None:
    """Erase the digests of people's words. The rows stay, or erasing would reset the rate."""
    theirs, values = erasure.where(user="person", thread="place")
    if erasure.turn:
        theirs, values = "turn = ?", [erasure.turn]
    db.execute(f"update trigger_runs set repeat_key = '' where person <> '' and {theirs}", *values)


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
        """create table trigger_rounds (
            app text primary key,  -- a trigger's id, and a digest of an app's name
            rounds integer not null,
            answered_at real not null
        )""",
    ),
    Migration(
        "runs",
        """create table trigger_runs (
            id integer primary key autoincrement,
            turn text not null unique,
            trigger_id text not null,
            user_id text not null,  -- whom it runs as
            person text not null,  -- who set it off, if a person did
            place text not null,
            repeat_key text not null,  -- a digest that its repeats share
            app text not null,  -- as in trigger_rounds, if an app's message set it off
            is_loop integer not null,
            outcome text not null default '',
            started_at real not null
        )""",
        "create index trigger_runs_by_trigger on trigger_runs (trigger_id, started_at)",
        """create table trigger_skips (
            key text primary key,  -- of the notice that gives these counts
            trigger_id text not null,
            channel text not null,
            spent_limit text not null,
            repeats integer not null default 0,
            over_rate integer not null default 0,
            over_limit integer not null default 0,
            is_due integer not null default 1,  -- a timer will post or update the notice
            last_at real not null
        )""",
        "create index trigger_skips_by_trigger on trigger_skips (trigger_id, spent_limit, last_at)",
    ),
]

TABLES = [
    Table(
        "triggers",
        erase=partial(TRIGGERS.erase, delete_triggers),
        expire=Kept("A trigger lasts until it is deleted."),
    ),
    Table.kept("trigger_states", "It has nobody's words, and goes with its trigger."),
    Table("trigger_runs", erase=_erase_repeat_keys, expire=OlderThan("started_at")),
    Table("trigger_rounds", erase=Kept("It has only counts."), expire=OlderThan("answered_at")),
    Table("trigger_skips", erase=Kept("It has only counts."), expire=OlderThan("last_at")),
]

AUDIT_KINDS = ["trigger"]
