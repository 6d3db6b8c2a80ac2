"""The SQLite connection. The dialect is confined to this file and the migrations."""

import asyncio
import functools
import math
import os
import sqlite3
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlite_utils

from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.records import Json
from grokdesk.store.migrations import migrate

T = TypeVar("T")
P = ParamSpec("P")
S = TypeVar("S", bound="Section")

BUSY_MILLISECONDS = 5000
CHECKPOINT_MILLISECONDS = 200

_PASSING_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}


class Database:
    """One connection, used only on its own thread and only inside a transaction."""

    _sqlite: sqlite_utils.Database

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")

    async def open(self) -> None:
        try:
            await self._on_thread(self._connect)
        except (OSError, sqlite3.Error, StoreUnavailable) as error:
            raise SetupError(f"Cannot open the database {self.path}: {error}") from error

    async def close(self) -> None:
        await self._on_thread(self._sqlite.close)
        self._thread.shutdown()

    async def run(self, work: Callable[[], T]) -> T:
        return await self._on_thread(self._transaction()(work))

    async def scrub(self, most_bytes: float = math.inf) -> bool:
        """Clear the files of erased text. False if they are too large or busy, or lack space."""
        try:
            return await self._on_thread(lambda: self._scrub(most_bytes))
        except sqlite3.OperationalError:
            return False

    async def back_up(self, target: Path) -> None:
        """Write a consistent copy, which appears whole or not at all and replaces nothing."""
        try:
            await self._on_thread(lambda: self._copy_to(target))
        except FileExistsError:
            raise SetupError(f"{target} already exists. Choose a new name.") from None
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"Cannot write the backup {target}: {error}") from error

    def execute(self, sql: str, *values: object) -> int:
        """Run a statement, and count the rows that it changed."""
        return self._sqlite.execute(sql, values).rowcount

    def rows(self, sql: str, *values: object) -> list[Json]:
        cursor = self._sqlite.execute(sql, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self._sqlite.execute(sql, values)]

    def value(self, sql: str, *values: object) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def insert(self, table: str, /, **values: object) -> bool:
        """Add a row, unless one with its key is there."""
        columns, marks = ", ".join(values), ", ".join("?" * len(values))
        sql = f"insert into {table} ({columns}) values ({marks}) on conflict do nothing"
        return self.execute(sql, *values.values()) == 1

    def _connect(self) -> None:
        self.path.touch(mode=0o600)
        self._sqlite = sqlite_utils.Database(
            sqlite3.connect(self.path, isolation_level=None), execute_plugins=False
        )
        self._sqlite.enable_wal()
        # An acknowledged request must outlive a power cut, and erased text must really go.
        self._sqlite.execute("pragma synchronous = full")
        self._sqlite.execute("pragma secure_delete = on")
        with self._transaction():
            migrate(self._sqlite)

    def _scrub(self, most_bytes: float) -> bool:
        if erasures := self.column("select key from unscrubbed"):
            if self.value("pragma page_count") * self.value("pragma page_size") > most_bytes:
                return False
            # Even with secure_delete, a row that once moved leaves pieces in its old page.
            self.execute("vacuum")
            for key in erasures:
                self.execute("delete from unscrubbed where key = ?", key)
        # A long reader, such as a backup, must not keep the journal waiting behind this.
        self.execute(f"pragma busy_timeout = {CHECKPOINT_MILLISECONDS}")
        try:
            return not self.value("pragma wal_checkpoint(truncate)")
        finally:
            self.execute(f"pragma busy_timeout = {BUSY_MILLISECONDS}")

    def _copy_to(self, target: Path) -> None:
        live = self.path.resolve()
        if str(target.resolve()) in (f"{live}{end}" for end in ("", "-wal", "-shm", "-journal")):
            raise SetupError(f"{target} belongs to the live database. Choose another name.")
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".backup-") as draft:
            with closing(sqlite3.connect(draft.name)) as copy:
                self._sqlite.conn.backup(copy)
            os.link(draft.name, target)  # unlike a rename, this never overwrites

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            self._sqlite.execute("begin immediate")
            yield
            self._sqlite.commit()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in _PASSING_FAULTS:
                raise StoreUnavailable(str(error)) from error
            raise
        finally:
            self._sqlite.rollback()

    def _on_thread(self, work: Callable[[], T]) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work)


class Section:
    """The queries on one subject."""

    def __init__(self, db: Database) -> None:
        self.db = db


def transaction(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """Make a plain method one atomic, awaitable step. It cannot await, so it cannot stall."""

    @functools.wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.db.run(lambda: method(self, *args, **kwargs))

    return run
