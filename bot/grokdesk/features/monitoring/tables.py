"""The table that the health check writes to."""

from grokdesk.db.schema import Migration, Table

MIGRATIONS = [
    Migration(
        "initial",
        "create table probes (name text primary key, padding text not null)",
        in_format_1=True,
    ),
]

TABLES = [Table.kept("probes", "One row of random padding, which each health check overwrites.")]
