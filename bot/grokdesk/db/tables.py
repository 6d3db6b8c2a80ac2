"""The database's own bookkeeping."""

from grokdesk.db.schema import Migration, Table

MIGRATIONS = [
    Migration("initial", "create table unscrubbed (key text primary key)", in_format_1=True),
]

TABLES = [
    Table.kept("unscrubbed", "Notes that the file may still show erased text, until a scrub."),
    Table.kept("migrations", "The names of the migrations that have run."),
    Table.kept("schema_version", "The format's number, on PostgreSQL."),
    Table.kept("receipts", "Each open connection's last commit, on PostgreSQL."),
]
