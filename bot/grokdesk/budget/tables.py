"""What was spent, what is reserved, and raises of the limits. None of it holds anyone's words."""

from grokdesk.db.schema import Migration, Table
from grokdesk.records import Json
from grokdesk.runtime.tables import rewrite_requests


def _type_raise(old: Json) -> Json | None:
    return {"raise_key": old["text"]} if old["kind"] in ("raise_asked", "raise_decided") else None


MIGRATIONS = [
    Migration(
        "initial",
        """create table spend (
            id text primary key,
            day text not null,
            user_id text not null,
            channel text not null,
            turn text not null,
            model text not null,
            input_tokens integer not null default 0,
            output_tokens integer not null default 0,
            ticks bigint not null,
            basis text not null  -- reserved, then reported, estimated or refused
        )""",
        "create index spend_by_day on spend (day)",
        "create index spend_by_user on spend (user_id, day)",
        """create table totals (
            period text not null,
            scope text not null,
            ticks bigint not null,
            warned integer not null default 0,
            primary key (period, scope)
        )""",
        """create table raises (
            key text primary key,
            day text not null,
            scope text not null,
            name text not null,
            ticks bigint not null,
            decided_by text not null,
            granted integer not null
        )""",
        """create table raise_askers (
            raise_key text not null,
            user_id text not null,
            primary key (raise_key, user_id)
        )""",
        in_format_1=True,
    ),
    Migration(
        "holds",
        """create table holds (
            id text not null,  -- of its reservation, which has a row for each limit
            period text not null,
            scope text not null,
            day text not null,
            request text not null,
            user_id text not null,
            base_limit bigint not null,
            estimate bigint not null,
            worst bigint not null,
            state text not null,  -- waiting, called, sent or batched
            position integer not null,  -- in line
            created_at real not null,
            renewed_at real not null,
            primary key (id, scope)
        )""",
        "create index holds_by_limit on holds (period, scope)",
    ),
    Migration("typed_requests", rewrite_requests(_type_raise)),
]

TABLES = [
    Table.kept("spend", "The accounts: who spent how much, on which day."),
    Table.kept("totals", "Erasing them would reset a limit."),
    Table.kept("holds", "Each is deleted when its request is settled."),
    Table.kept("raises", "The accounts: who raised which limit."),
    Table.kept("raise_askers", "The accounts: who asked for each raise."),
]
