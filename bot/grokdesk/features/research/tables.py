"""The table of research runs."""

from grokdesk.db.schema import By, Migration, OlderThan, Table

MIGRATIONS = [
    Migration(
        "initial",
        """create table research_runs (
            id text primary key,  -- of the call that began it
            user_id text not null,
            place text not null,
            turn text not null,
            is_stopped integer not null default 0,
            body text,  -- null once it has ended
            created_at real not null
        )""",
        "create index research_runs_by_user on research_runs (user_id)",
        "create index research_runs_by_place on research_runs (place)",
        "create index research_runs_by_turn on research_runs (turn)",
        "create index open_research_runs on research_runs (id) where body is not null",
        "create index research_runs_by_age on research_runs (created_at)",
    )
]

TABLES = [
    Table(
        "research_runs",
        erase=By(user="user_id", thread="place", turn="turn"),
        expire=OlderThan("created_at"),
    )
]
