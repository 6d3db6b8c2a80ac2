"""The database on a PostgreSQL server, which any number of replicas share."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import psycopg
from psycopg.sql import SQL, Identifier

from grokdesk.db.database import Cursor, Database, Fenced, Lock, Result, T, run_on, unless_urgent
from grokdesk.db.migrations import FORMAT, migrate, pending_migrations, recorded_migrations
from grokdesk.db.postgres_connection import RECONNECT_SECONDS, Address, Connection, lock_number
from grokdesk.db.schema import owners
from grokdesk.errors import SetupError, StoreUnavailable
from grokdesk.records import ThreadRef

MAX_WRITERS = 8
MAX_READERS = 4
MAX_URGENT = 2  # further connections, which ordinary transactions leave free
MAX_DEADLOCKS = 3

# A transaction that runs alone takes this lock, and every other writer shares it.
_EVERYTHING = int.from_bytes(b"grokdesk")


class _Deadlock(StoreUnavailable):
    """The server rolled a transaction back, to let another go on."""


class Postgres(Database):
    is_shared = True

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.address = Address(url)
        self._local = threading.local()
        self._connections: list[Connection] = []
        self._writers = ThreadPoolExecutor(MAX_WRITERS + MAX_URGENT, "database-writer")
        self._readers = ThreadPoolExecutor(MAX_READERS, "database-reader")
        self._ordinary_writers = asyncio.Semaphore(MAX_WRITERS)
        self._thread_order: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def open(self) -> None:
        owners()  # import them now: the server ends a transaction that stands idle
        with self._as_setup_error():
            try:
                await self.run(self._migrate)
            except BaseException:
                await self.close()
                raise

    def examine(self) -> str:
        with self._as_setup_error(), closing(self._connection), self._reading():
            found = self._version()
            recorded = recorded_migrations(self, found)
            may_create = self.value("select has_schema_privilege(current_schema(), 'create')")
        is_behind = bool(pending_migrations(found, recorded))
        if is_behind and not may_create:
            raise SetupError(
                f"This role may not create tables in {self.address}. Make it the database's owner."
            )
        state = "gets its tables at the next start" if is_behind else "is up to date"
        return f"{self.address} answers, and {state}"

    def defer(self, sql: str, *values: object) -> Result:
        return Result(self._cursor(sql, values))

    def execute_script(self, sql: str) -> None:
        with self._connection.unbatched() as raw:
            raw.execute(sql)

    def lock(self, name: Lock) -> None:
        self.defer("select pg_advisory_xact_lock(?::bigint)", lock_number(str(name)))

    async def scrub(self) -> bool:
        """The server's files are out of reach: it reuses their space in its own time."""
        await self.run(lambda: self.defer("delete from unscrubbed"), [])
        return True

    async def back_up(self, target: Path) -> None:
        raise SetupError("This copies only a SQLite file. Back up PostgreSQL with pg_dump.")

    def notify(self, topic: str) -> None:
        self.defer("select pg_notify(?, '')", topic)

    async def listen(self, topic: str) -> AsyncIterator[None]:
        connect = psycopg.AsyncConnection.connect
        while True:
            with suppress(psycopg.OperationalError):
                async with await connect(autocommit=True, **self.address.parameters) as line:
                    await line.execute(SQL("listen {}").format(Identifier(topic)))
                    yield None
                    while True:
                        # Not yielded from within `notifies`, which holds the connection's lock.
                        for _ in [each async for each in line.notifies(stop_after=1)]:
                            yield None
            await asyncio.sleep(RECONNECT_SECONDS)

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self._connection.copy(f"copy {table} ({', '.join(columns)}) from stdin", rows)

    def continue_ids(self, table: str, last: int) -> None:
        self.execute(
            "select setval(pg_get_serial_sequence(table_name, column_name), ?)"
            " from information_schema.columns"
            " where table_schema = current_schema() and table_name = ? and is_identity = 'YES'",
            last,
            table,
        )

    @property
    def _connection(self) -> Connection:
        """The calling thread's."""
        if not hasattr(self._local, "connection"):
            self._local.connection = Connection(self.address, self.counts)
            self._connections.append(self._local.connection)
        connection: Connection = self._local.connection
        return connection

    def _cursor(self, sql: str, values: Sequence[object]) -> Cursor:
        return self._connection.queue(sql, values)

    def _disconnect(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        for connection in self._connections:
            connection.close()

    def _version(self) -> int:
        exists = self.value("select to_regclass('schema_version')")
        return self.value("select version from schema_version") if exists else 0

    def _migrate(self) -> None:
        if not (found := self._version()):
            self.execute("create table schema_version as select 0 as version")
            self.execute("create table receipts (writer text primary key, number bigint not null)")
        migrate(self, "postgres", found)
        if found < FORMAT:
            self.execute("update schema_version set version = ?", FORMAT)

    async def _run_locked(self, work: Callable[[], T], locks: list[Lock]) -> T:
        async with AsyncExitStack() as held:
            # A thread's transactions run in the order in which this replica began them.
            for place in sorted({str(lock) for lock in locks if isinstance(lock, ThreadRef)}):
                await held.enter_async_context(self._thread_order.setdefault(place, asyncio.Lock()))
            await held.enter_async_context(unless_urgent(self._ordinary_writers))
            return await run_on(self._writers, partial(self._transact, work, locks))

    async def _start_reading(self, work: Callable[[], T]) -> T:
        def read() -> T:
            with self._reading():
                return work()

        return await run_on(self._readers, read)

    def _transact(self, work: Callable[[], T], locks: list[Lock] | None = None) -> T:
        for _ in range(MAX_DEADLOCKS):
            with suppress(_Deadlock), self._transaction(locks):
                return work()
        with self._transaction():  # alone, it meets nobody
            return work()

    @contextmanager
    def _transaction(self, locks: list[Lock] | None = None) -> Iterator[None]:
        with self._as_outage(), self._connection.transaction():
            if locks is None:
                self.defer(f"select pg_advisory_xact_lock({_EVERYTHING})")
            else:
                numbers = sorted({lock_number(str(lock)) for lock in locks})
                each = ", pg_advisory_xact_lock(?::bigint)" * len(numbers)
                self.defer(f"select pg_advisory_xact_lock_shared({_EVERYTHING}){each}", *numbers)
            yield

    @contextmanager
    def _reading(self) -> Iterator[None]:
        # Here, to be refused a write is a bug and no sign of a failover.
        with (
            self._as_outage(psycopg.errors.ReadOnlySqlTransaction),
            self._connection.transaction(is_read_only=True),
        ):
            yield

    @contextmanager
    def _as_outage(self, *bugs: type[psycopg.Error]) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.DeadlockDetected as error:
            raise _Deadlock(self.address.explain(error)) from None
        except bugs:
            raise
        except psycopg.Error as error:
            if error.sqlstate == Fenced.sqlstate:
                raise Fenced from None
            if not (self._connection.is_closed() or _is_transient(error)):
                raise
            self._connection.drop()  # after a failover, the next one finds the new primary
            raise StoreUnavailable(self.address.explain(error)) from None

    @contextmanager
    def _as_setup_error(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, StoreUnavailable) as error:
            reason = self.address.explain(error)
            raise SetupError(f"Cannot open the database {self.address}: {reason}") from None


def _is_transient(error: psycopg.Error) -> bool:
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    if error.diag.source_function == "RevalidateCachedQuery":  # a newer replica changed a table
        return True
    return isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction)
