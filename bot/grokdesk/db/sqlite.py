"""The database as a SQLite file, which one bot has to itself."""

import asyncio
import contextvars
import os
import sqlite3
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from grokdesk.db.database import Cursor, Database
from grokdesk.db.migrations import FORMAT, migrate, pending_migrations
from grokdesk.db.scrub import Scrubber
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.extras import without
from grokdesk.records import Json

with without("numpy", "pandas"):  # 10 MB and more
    import sqlite_utils

T = TypeVar("T")

READERS = 3
BACKUP_PAGES = 2048
KEYS_AT_ONCE = 1000
SCRUB_RETRIES = 10
SCRUB_PAUSE_SECONDS = 0.015  # for a writer in another process, which polls for the lock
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


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF in _TRANSIENT_ERRORS:
            raise StoreUnavailable(str(error)) from error
        raise


class Sqlite(Database):
    """One connection writes, and others read beside it. Each belongs to a thread."""

    is_shared = False

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.path = Path(location)
        self._real = self.path.resolve()
        self._scrubbing = asyncio.Lock()
        self._readers = ThreadPoolExecutor(READERS, thread_name_prefix="database-reader")
        self._connections: dict[int, sqlite_utils.Database] = {}  # by thread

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

    async def scrub(self) -> bool:
        """Clear the files of erased text. False if they stay busy, or the disk is full."""
        async with self._scrubbing:
            try:
                keys = await self.read(lambda: self.column("select key from unscrubbed"))
                await self._clear_files(is_log_only=not keys)
                for start in range(0, len(keys), KEYS_AT_ONCE):
                    await self.run(partial(self._note_scrubbed, keys[start : start + KEYS_AT_ONCE]))
            except (sqlite3.OperationalError, OSError, StoreUnavailable):
                return False
            return True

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

    def _start_reading(self, work: Callable[[], T]) -> Awaitable[T]:
        def read() -> T:
            if threading.get_ident() not in self._connections:
                with _as_outage():
                    self._add_connection()
                    self._sqlite.execute("pragma query_only = on")
                    # Every write empties a reader's cache, so a large one only takes memory.
                    self._sqlite.execute("pragma cache_size = -256")
            with self._transaction("begin"):
                return work()

        run = contextvars.copy_context().run
        return asyncio.get_running_loop().run_in_executor(self._readers, run, read)

    @property
    def _sqlite(self) -> sqlite_utils.Database:
        return self._connections[threading.get_ident()]

    def _add_connection(self) -> None:
        connection = sqlite3.connect(
            self._real, BUSY_MILLISECONDS / 1000, isolation_level=None, check_same_thread=False
        )
        db = sqlite_utils.Database(connection, execute_plugins=False)
        self._connections[threading.get_ident()] = db

    def _connect(self) -> None:
        self.path.touch(mode=0o600)
        self._add_connection()
        self._sqlite.enable_wal()
        self._sqlite.execute("pragma synchronous = full")  # a commit outlives a power cut
        self._sqlite.execute("pragma secure_delete = on")  # erased text must really go
        with self._transaction():
            if (found := self.value("pragma user_version")) < FORMAT:
                self.execute(f"pragma user_version = {FORMAT}")
            migrate(self, "sqlite", found)

    def _disconnect(self) -> None:
        self._readers.shutdown()
        for connection in self._connections.values():
            connection.close()
        if scrubber := vars(self).pop("_scrubber", None):
            scrubber.close()

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self._real)

    async def _clear_files(self, *, is_log_only: bool) -> None:
        scrubber = await self._on_thread(lambda: self._scrubber)
        try:
            while not is_log_only and await self._when_free(scrubber.step):
                pass
        finally:
            await asyncio.shield(self._on_thread(scrubber.rewind))
        await self._when_free(scrubber.empty_log)

    async def _when_free(self, step: Callable[[], T]) -> T:
        """Run a step between transactions. A long reader, such as a backup, makes it fail."""
        for _ in range(SCRUB_RETRIES):
            await asyncio.sleep(SCRUB_PAUSE_SECONDS)
            with suppress(sqlite3.OperationalError):
                return await self._on_thread(step)
        return await self._on_thread(step)

    def _note_scrubbed(self, keys: Sequence[str]) -> None:
        self.execute(f"delete from unscrubbed where key in ({', '.join('?' * len(keys))})", *keys)

    def _copy_to(self, target: Path) -> None:
        live = [f"{self._real}{end}" for end in ("", "-wal", "-shm", "-journal")]
        if str(target.resolve()) in live:
            raise SetupError(f"{target} belongs to the live database. Choose another name.")
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".backup-") as draft:
            with closing(sqlite3.connect(draft.name)) as copy, self._transaction("begin"):
                self.value("pragma user_version")  # one snapshot, or each write would restart it
                # Flushed as it goes, since one large flush would hold up the bot's own.
                self._sqlite.conn.backup(
                    copy, pages=BACKUP_PAGES, progress=lambda *_: os.fsync(draft.fileno())
                )
            os.link(draft.name, target)  # unlike a rename, this never overwrites

    @contextmanager
    def _transaction(self, begin: str = "begin immediate") -> Iterator[None]:
        try:
            with _as_outage():
                self._sqlite.execute(begin)
                yield
                self._sqlite.commit()
        finally:
            self._sqlite.rollback()
