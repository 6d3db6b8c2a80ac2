"""Moves everything in a SQLite file to an empty PostgreSQL database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlite_utils

from grokdesk.db.database import Database
from grokdesk.db.location import exclusive_lock, postgres_at
from grokdesk.db.sqlite import is_up_to_date, open_existing
from grokdesk.errors import SetupError


async def move(path: Path, url: str) -> dict[str, int]:
    """Copy every table, or none, and count the rows of each. The file is only read."""
    target = postgres_at(url)  # which names the extra, if it is missing
    import psycopg

    try:
        with exclusive_lock(str(path)), closing(open_existing(path)) as source:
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
                    stored = source.table(table)
                    rows = (list(row.values()) for row in stored.rows)
                    target.load(table, list(stored.columns_dict), rows)
                for counter in source.table("sqlite_sequence").rows:
                    target.continue_ids(counter["name"], counter["seq"])
                return {table: _verified(source, target, table) for table in tables}

            await target.open()
            try:
                return await target.run(copy)
            finally:
                await target.close()
    except (sqlite3.Error, psycopg.Error) as error:
        reason = target.address.explain(error)
        raise SetupError(f"Cannot copy {path}: {reason}. Nothing was moved.") from None


def _tables(source: sqlite_utils.Database) -> list[str]:
    source.execute("begin immediate")  # another command must not write during the copy
    if not is_up_to_date(source):
        raise SetupError("The file is not in this Grokdesk's format. Start the bot on it once.")
    # The target records its own migrations.
    return [t for t in source.table_names() if t != "migrations" and not t.startswith("sqlite_")]


def _count(db: Database, table: str) -> int:
    return int(db.value(f"select count(*) from {table}"))


def _verified(source: sqlite_utils.Database, target: Database, table: str) -> int:
    expected = source.table(table).count
    if (found := _count(target, table)) != expected:
        raise SetupError(f"Of {expected} rows in {table}, {found} arrived. Nothing was moved.")
    return found
