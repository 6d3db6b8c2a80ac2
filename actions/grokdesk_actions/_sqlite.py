"""Reads a SQLite file. SQLite's own authorizer refuses everything but reading."""

import asyncio
import re
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from grokdesk import ActionError

from ._rows import MAX_VALUE_BYTES, Rows
from ._sqlite_checks import quoted, refuse_unknown_names, text_in_sums

T = TypeVar("T")

MAX_COLUMNS = 250
STEPS_BETWEEN_CHECKS = 200
JSON_TABLES = ("json_each", "json_tree")
UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")


@dataclass(frozen=True)
class Sqlite:
    path: Path
    tables: tuple[str, ...] | None
    dialect = "SQLite"

    async def columns(self) -> list[tuple[str, str, str]]:
        return await self._connected(self._columns)

    async def read(self, query: str, into: Rows) -> None:
        await self._connected(lambda db: self._read(db, query, into))

    async def _connected(self, work: Callable[[sqlite3.Connection], T]) -> T:
        abandoned = threading.Event()

        def run() -> T:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as db:
                db.set_progress_handler(abandoned.is_set, STEPS_BETWEEN_CHECKS)
                db.execute("begin")  # so that the schema cannot change after it is checked
                return work(db)

        try:
            return await asyncio.to_thread(run)
        except (sqlite3.Error, UnicodeError) as error:
            raise ActionError(f"SQLite: {error}.") from None
        finally:
            abandoned.set()

    def _is_allowed(self, table: str) -> bool:
        return self.tables is None or table.lower() in map(str.lower, self.tables)

    def _columns(self, db: sqlite3.Connection) -> list[tuple[str, str, str]]:
        tables = db.execute(
            """select name from sqlite_master
            where type in ('table', 'view') and name not glob 'sqlite_*' order by name"""
        ).fetchall()
        return [
            (_identifier(table), name, kind)
            for (table,) in tables
            if self._is_allowed(table)
            for name, kind in _columns_of(db, table)
        ]

    def _read(self, db: sqlite3.Connection, query: str, into: Rows) -> None:
        objects = db.execute("select tbl_name, rootpage from sqlite_master").fetchall()
        read = self._restrict(db, {table.lower() for table, _ in objects})
        refuse_unknown_names(db, query)
        if self.tables is not None:
            # The authorizer is not asked about the columns of a NATURAL or USING join.
            pages = {page for table, page in objects if self._is_allowed(table)}
            for _, step, _, page, *_ in db.execute(f"explain {query}"):
                if step in ("OpenRead", "ReopenIdx") and page not in pages:
                    raise ActionError("SQLite: access to an unlisted table is prohibited.")
        cursor = db.execute(query)
        into.columns = [column[0] for column in cursor.description or ()]
        into.take(cursor)
        into.warnings += text_in_sums(db, query, read)

    def _restrict(self, db: sqlite3.Connection, stored: set[str]) -> set[tuple[str, str]]:
        """Allow only reading. Returns a set that gathers each table and column that is read."""
        read: set[tuple[str, str]] = set()
        modules = {name for (name,) in db.execute("pragma module_list")}
        for table in JSON_TABLES:
            db.execute(f"select * from {table}('[]')")  # a first use looks like a schema change

        def may_read(table: str, column: str) -> bool:
            real = table in stored or table in modules or table.startswith(("sqlite_", "pragma_"))
            counts_a_cte = not real and not column
            is_json = table in JSON_TABLES and table not in stored
            return self._is_allowed(table) or counts_a_cte or is_json

        # The last argument names the view that is reading, but a CTE can take any view's name.
        def authorize(step: int, first: str | None, second: str | None, *_: str | None) -> int:
            if step == sqlite3.SQLITE_READ:
                allowed = may_read((first or "").lower(), second or "")
                if first and second and first.lower() in stored:
                    read.add((first, second))
            elif step == sqlite3.SQLITE_FUNCTION:
                allowed = second not in UNSAFE_FUNCTIONS
            else:
                allowed = step in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
            return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        db.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, MAX_COLUMNS)
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        db.set_authorizer(authorize)
        return read


def _columns_of(db: sqlite3.Connection, table: str) -> list[tuple[str, str]]:
    try:
        found = db.execute("select name, type from pragma_table_xinfo(?)", [table]).fetchall()
    except sqlite3.OperationalError as error:  # a stale view, or a module that is not installed
        return [("", f"unreadable: {error}")]
    return [(_identifier(name), kind) for name, kind in found]


def _identifier(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else quoted(name)
