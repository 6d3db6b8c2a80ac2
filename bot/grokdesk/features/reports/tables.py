"""The table of saved reports."""

from grokdesk.db.schema import By, Migration, OlderThan, Table

MIGRATIONS = [
    Migration(
        "initial",
        """create table reports (
            key text primary key,
            channel text not null,
            place text not null,
            turn text not null,
            user_id text not null,
            words text not null,
            body text not null,
            created_at real not null
        )""",
        in_format_1=True,
    ),
    Migration("by_channel", "create index reports_by_channel on reports (channel, created_at)"),
    Migration(
        "for_erasure",
        "create index reports_by_user on reports (user_id)",
        "create index reports_by_place on reports (place)",
        "create index reports_by_turn on reports (turn)",
        "create index reports_by_age on reports (created_at)",
    ),
]

TABLES = [
    Table(
        "reports",
        erase=By(user="user_id", thread="place", turn="turn"),
        expire=OlderThan("created_at"),
        retention="report_retention_days",
    )
]
