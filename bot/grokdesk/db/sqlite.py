"""The database as a SQLite file, which one bot has to itself."""

import asyncio
import math
import os
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import sqlite_utils

from grokdesk.db.database import Cursor, Database
from grokdesk.db.migrations import FORMAT, migrate, pending_migrations
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.records import Json

CHECKPOINT_MILLISECONDS = 200
PROBE_SECONDS = 2
BUSY_MILLISECONDS = 5000
_TRANSIENT_ERRORS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}


def open_existing(path: Path, timeout: float = BUSY_MILLISECONDS / 1000) -> sqlite_utils.Database:
    """Open a file without creating or migrating it."""
    # A read-only connection would leave its -wal and -shm files behind.
    uri = f"{path.resolve().as_uri()}?mode=rw"
    connection = sqlite3.connect(uri, timeout, uri=True, check_same_thread=False)
    return sqlite_utils.Database(connection, execute_plugins=False)


def is_up_to_date(db: sqlite_utils.Database) -> bool:
    """Whether it has had every migration. Raises SetupError if it is from a newer version."""
    recorded = [row["name"] for row in db.table("migrations").rows]
    return not pending_migrations(db.execute("pragma user_version").fetchone()[0], recorded)


class Sqlite(Database):
    is_shared = False

    _sqlite: sqlite_utils.Database

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.path = Path(location)
        self._real = self.path.resolve()

    async def open(self) -> None:
        try:
            await self._on_thread(self._connect)
        except (OSError, sqlite3.Error, StoreUnavailable) as error:
            raise SetupError(f"Cannot open the database {self.path}: {error}") from error

    def examine(self) -> str:
        path = self._real
        if not os.access(path.parent, os.W_OK | os.X_OK):
            raise SetupError(
                f"The folder {path.parent} is missing or not writable. "
                "Create it for the bot's user, or change GROKDESK_DATABASE."
            )
        for file in (Path(f"{path}{end}") for end in ("", "-wal", "-shm", ".lock")):
            if file.exists() and not os.access(file, os.R_OK | os.W_OK):
                raise SetupError(
                    f"{file} is not writable. Give it to the bot's user, with mode 600."
                )
        if not path.exists():
            return f"{path} will be created at the first start"
        try:
            with closing(open_existing(path, PROBE_SECONDS)) as db:
                is_up_to_date(db)
        except sqlite3.Error as error:
            raise SetupError(
                f"Cannot open {path}: {error}. Restore a backup, or change GROKDESK_DATABASE."
            ) from None
        return f"{path} opens and is writable"

    async def scrub(self, max_bytes: float = math.inf) -> bool:
        """Clear the files of erased text. False if they are too large or busy, or lack space."""
        try:
            return await self._on_thread(lambda: self._scrub(max_bytes))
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

    def notify(self, topic: str) -> None:
        """There is no other replica to tell."""

    async def listen(self, topic: str) -> AsyncIterator[None]:
        yield None
        await asyncio.Event().wait()

    def rows(self, sql: str, *values: object) -> list[Json]:
        return list(self._sqlite.query(sql, values))

    def _cursor(self, sql: str, values: Sequence[object]) -> Cursor:
        return self._sqlite.execute(sql, values)

    def _connect(self) -> None:
        self.path.touch(mode=0o600)
        connection = sqlite3.connect(
            self._real, isolation_level=None, timeout=BUSY_MILLISECONDS / 1000
        )
        self._sqlite = sqlite_utils.Database(connection, execute_plugins=False)
        self._sqlite.enable_wal()
        self._sqlite.execute("pragma synchronous = full")  # a commit outlives a power cut
        self._sqlite.execute("pragma secure_delete = on")  # erased text must really go
        with self._transaction():
            if (found := self.value("pragma user_version")) < FORMAT:
                self.execute(f"pragma user_version = {FORMAT}")
            migrate(self, "sqlite", found)

    def _disconnect(self) -> None:
        self._sqlite.close()

    def _scrub(self, max_bytes: float) -> bool:
        if erasures := self.column("select key from unscrubbed"):
            if self.value("pragma page_count") * self.value("pragma page_size") > max_bytes:
                return False
            # Even with secure_delete, a row that once moved leaves pieces in its old page.
            self._sqlite.vacuum()
            for key in erasures:
                self._sqlite.table("unscrubbed").delete_where("key = ?", [key])
        # A long reader, such as a backup, must not keep the journal waiting behind this.
        self.value(f"pragma busy_timeout = {CHECKPOINT_MILLISECONDS}")
        try:
            return not self.value("pragma wal_checkpoint(truncate)")
        finally:
            self.value(f"pragma busy_timeout = {BUSY_MILLISECONDS}")

    def _copy_to(self, target: Path) -> None:
        live = [f"{self._real}{end}" for end in ("", "-wal", "-shm", "-journal")]
        if str(target.resolve()) in live:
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
            if error.sqlite_errorcode & 0xFF in _TRANSIENT_ERRORS:
                raise StoreUnavailable(str(error)) from error
            raise
        finally:
            self._sqlite.rollback()
