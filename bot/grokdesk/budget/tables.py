"""What was spent, what is reserved, and raises of the limits. None of it holds anyone's words."""

from grokdesk.db.schema import Migration, Table
from grokdesk.records import Json
from grokdesk.runtime.tables import rewrite_requests


def _type_raise(old: Json) -> Json | None:
    return {"raise_key": old["text"]} if old["kind"] in ("raise_asked", "raise_decided") else None


FILL_SUMS = [
    """insert into spend_sums
       select 'all', day, user_id, channel, model, count(*), sum(input_tokens), sum(output_tokens),
           sum(ticks), sum(case when basis = 'reported' then 0 else ticks end)
       from spend group by day, user_id, channel, model""",
    *(
        f"""insert into spend_sums
            select '{grouping}', {period}, {user}, {channel}, '', sum(requests), sum(input_tokens),
                sum(output_tokens), sum(ticks), sum(estimated_ticks)
            from spend_sums where grouped_by = 'all' group by 2, 3, 4"""
        for grouping, period, user, channel in (
            ("day", "period", "''", "''"),
            ("user", "substr(period, 1, 7)", "user_id", "''"),
            ("channel", "substr(period, 1, 7)", "''", "channel"),
        )
    ),
]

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
    Migration(
        "sums",
        """create table spend_sums (
            grouped_by text not null,  -- all, day, user or channel. Other names in the key are ''
            period text not null,  -- a day, but a month for user and channel
            user_id text not null,
            channel text not null,
            model text not null,
            requests integer not null,
            input_tokens integer not null,
            output_tokens integer not null,
            ticks bigint not null,
            estimated_ticks bigint not null,
            primary key (grouped_by, period, user_id, channel, model)
        )""",
        *FILL_SUMS,
        "drop index spend_by_day",
        "drop index spend_by_user",
    ),
    Migration("spend_by_turn", "create index spend_by_turn on spend (turn)"),
]

TABLES = [
    Table.kept("spend", "The accounts: who spent how much, on which day."),
    Table.kept("spend_sums", "The accounts, added up."),
    Table.kept("totals", "Erasing them would reset a limit."),
    Table.kept("holds", "Each is deleted when its request is settled."),
    Table.kept("raises", "The accounts: who raised which limit."),
    Table.kept("raise_askers", "The accounts: who asked for each raise."),
]
