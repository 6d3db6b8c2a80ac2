"""Moves everything in a SQLite file to an empty PostgreSQL database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from grokdesk.db.database import Database
from grokdesk.db.location import exclusive_lock, postgres_at
from grokdesk.db.migrations import MIGRATIONS
from grokdesk.errors import SetupError


async def move(path: Path, url: str) -> dict[str, int]:
    """Copy every table, or none, and count the rows of each. The file is only read."""
    target = postgres_at(url)  # which names the extra, if it is missing
    import psycopg

    try:
        with exclusive_lock(str(path)), closing(_reading(path)) as source:
            tables = _tables(source)

            def copy() -> dict[str, int]:
                # This has the database to itself, and a slow disk must not count as a stall.
                target.execute("set local idle_in_transaction_session_timeout = 0")
                target.execute("set local tcp_user_timeout = 0")
                if used := [table for table in tables if _count(target, table)]:
                    raise SetupError(
                        f"{target.address} is not empty: it has rows in {', '.join(used)}. "
                        "Nothing was moved. Name a new database."
                    )
                for table in tables:
                    rows = source.execute(f"select * from {table}")
                    target.load(table, [column[0] for column in rows.description], rows)
                for table, last in source.execute("select name, seq from sqlite_sequence"):
                    target.continue_ids(table, last)
                return {table: _verified(source, target, table) for table in tables}

            await target.open()
            try:
                return await target.run(copy)
            finally:
                await target.close()
    except (sqlite3.Error, psycopg.Error) as error:
        reason = target.address.explain(error)
        raise SetupError(f"Cannot copy {path}: {reason}. Nothing was moved.") from None


def _reading(path: Path) -> sqlite3.Connection:
    # A read-only connection would leave its -wal and -shm files behind.
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, check_same_thread=False)


def _tables(source: sqlite3.Connection) -> list[str]:
    source.execute("begin immediate")  # a batch command must not write behind the copy
    if source.execute("pragma user_version").fetchone() != (len(MIGRATIONS),):
        raise SetupError("The file is not in this Grokdesk's format. Start the bot on it once.")
    listing = "select name from sqlite_master where type = 'table' and name not glob 'sqlite_*'"
    return [name for (name,) in source.execute(listing)]


def _count(db: Database, table: str) -> int:
    return int(db.value(f"select count(*) from {table}"))


def _verified(source: sqlite3.Connection, target: Database, table: str) -> int:
    (expected,) = source.execute(f"select count(*) from {table}").fetchone()
    if (found := _count(target, table)) != expected:
        raise SetupError(f"Of {expected} rows in {table}, {found} arrived. Nothing was moved.")
    return found
