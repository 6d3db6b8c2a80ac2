"""A look into the bot's database from outside, whichever kind it is."""

import sqlite3
from contextlib import closing
from pathlib import Path

from grokdesk.db.location import is_postgres


def query(location, statement):
    """The first column of what a statement returns."""
    if is_postgres(location):
        import psycopg

        connection = psycopg.connect(location, autocommit=True)
    else:
        connection = sqlite3.connect(location, isolation_level=None)
    with closing(connection):
        cursor = connection.execute(statement)
        return [row[0] for row in cursor] if cursor.description else []


def everything_in(location):
    """Every byte of SQLite's files, or every row on PostgreSQL."""
    if not is_postgres(location):
        path = Path(location)
        return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    tables = query(location, "select tablename from pg_tables where schemaname = 'public'")
    rows = " union all ".join(f"select whole::text from {table} as whole" for table in tables)
    pieces = query(location, "select content from job_pieces")
    return b"".join([*map(str.encode, query(location, rows)), *pieces])
