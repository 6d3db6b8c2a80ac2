"""The database on a PostgreSQL server, which any number of replicas share."""

import asyncio
import itertools
import math
import re
import time
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.sql import SQL, Identifier

from grokdesk.config.environment import Secrets
from grokdesk.db.database import Cursor, Database
from grokdesk.db.migrations import FORMAT, migrate, pending_migrations, recorded_migrations
from grokdesk.db.schema import owners
from grokdesk.errors import CommitInDoubt, SetupError, StoreUnavailable

# Notice a dead peer within seconds, and never settle on a standby. The URL may say otherwise.
_DEFAULTS = {
    "application_name": "grokdesk",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 8000,
    "target_session_attrs": "read-write",
}
_MALFORMED = (
    "The PostgreSQL URL is malformed. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "and percent-encode any @, /, % or space in the password."
)


class Address:
    """A parsed URL, which can be shown without its password."""

    def __init__(self, url: str) -> None:
        # libpq's own complaints quote the text, and a stray @ or / makes a host of the password.
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            raise SetupError(_MALFORMED) from None
        host, port, name = (str(given.get(part, "")) for part in ("host", "port", "dbname"))
        if "@" in host + name or not re.fullmatch(r"[\d,]*", port):
            raise SetupError(_MALFORMED)
        self.parameters: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        self._name = f"postgresql://{host}{port and ':'}{port}/{name}"
        self._secrets = Secrets({"URL": url})

    def __str__(self) -> str:
        return self._secrets.redact(self._name)

    def explain(self, error: BaseException) -> str:
        """An error's first line, redacted. The other lines can quote a row."""
        return self._secrets.redact(str(error).partition("\n")[0])


RECONNECT_SECONDS = 0.25
DOUBT_SECONDS = 10  # how long to keep asking whether a commit went through

# The server ends the session of a replica that stalls or vanishes while it holds the lock.
_SESSION = """set idle_in_transaction_session_timeout = '3s'; set lock_timeout = '10s';
    set tcp_user_timeout = '3s'; set jit = off"""
# Read committed, since a snapshot would date from before the wait for the lock.
_LOCK = int.from_bytes(b"grokdesk")
_BEGIN = f"begin isolation level read committed; select pg_advisory_xact_lock({_LOCK})"
# A transaction that wrote leaves its number, in case the reply to its commit is lost.
_COMMIT = """insert into receipts select '{}', {} where txid_current_if_assigned() is not null
    on conflict (writer) do update set number = excluded.number; commit"""
_BOOKKEEPING = """create table schema_version as select 0 as version;
    create table receipts (writer text primary key, number bigint not null)"""


class Postgres(Database):
    is_shared = True

    _connection: psycopg.Connection

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.address = Address(url)
        self._writer = uuid.uuid4().hex
        self._commits = 0

    async def open(self) -> None:
        owners()  # import them now: the server ends a transaction that stands idle
        with self._as_setup_error():
            await self._on_thread(self._connect)
            try:
                await self.run(self._migrate)
            except BaseException:
                await self.close()
                raise

    def examine(self) -> str:
        with self._as_setup_error():
            self._connect()
            with self._connection:
                found = self._version()
                is_behind = bool(pending_migrations(found, recorded_migrations(self, found)))
                may_create = self.value("select has_schema_privilege(current_schema(), 'create')")
        if is_behind and not may_create:
            raise SetupError(
                f"This role may not create tables in {self.address}. Make it the database's owner."
            )
        state = "gets its tables at the next start" if is_behind else "is up to date"
        return f"{self.address} answers, and {state}"

    async def scrub(self, max_bytes: float = math.inf) -> bool:
        """The server's files are out of reach: it reuses their space in its own time."""
        await self.run(lambda: self.execute("delete from unscrubbed"))
        return True

    async def back_up(self, target: Path) -> None:
        raise SetupError("This copies only a SQLite file. Back up PostgreSQL with pg_dump.")

    def notify(self, topic: str) -> None:
        self.execute("select pg_notify(?, '')", topic)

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
        statement = f"copy {table} ({', '.join(columns)}) from stdin"
        with self._connection.cursor().copy(statement) as stream:
            for row in rows:
                stream.write_row([_storable(value) for value in row])

    def continue_ids(self, table: str, last: int) -> None:
        self.execute(
            "select setval(pg_get_serial_sequence(table_name, column_name), ?)"
            " from information_schema.columns"
            " where table_schema = current_schema() and table_name = ? and is_identity = 'YES'",
            last,
            table,
        )

    def _cursor(self, sql: str, values: Sequence[object]) -> Cursor:
        if not values:
            return self._connection.execute(sql)
        return self._connection.execute(_numbered(sql), [_storable(value) for value in values])

    def _connect(self) -> None:
        self._connection = psycopg.connect(
            autocommit=True, cursor_factory=psycopg.RawCursor, **self.address.parameters
        )
        self._connection.adapters.register_loader("numeric", _PlainNumber)
        self._connection.execute(_SESSION)
        if self._connection.info.parameter_status("server_encoding") != "UTF8":
            self._connection.close()
            raise SetupError(f"{self.address} cannot hold all text. Create it with encoding UTF8.")

    def _disconnect(self) -> None:
        with suppress(psycopg.Error):
            self.execute("delete from receipts where writer = ?", self._writer)
        self._connection.close()

    def _version(self) -> int:
        exists = self.value("select to_regclass('schema_version')")
        return self.value("select version from schema_version") if exists else 0

    def _migrate(self) -> None:
        if not (found := self._version()):
            self.execute(_BOOKKEEPING)
        migrate(self, "postgres", found)
        if found < FORMAT:
            self.execute("update schema_version set version = ?", FORMAT)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            self._begin()
            yield
            self._commit()
        except psycopg.Error as error:
            if not (self._connection.closed or _is_transient(error)):
                raise
            self._connection.close()  # after a failover, the next one finds the new primary
            raise StoreUnavailable(self.address.explain(error)) from None
        finally:
            self._roll_back()

    def _begin(self) -> None:
        try:
            self.execute(_BEGIN)
        except psycopg.Error:
            if not self._connection.closed:
                raise
            self._connect()
            self.execute(_BEGIN)

    def _commit(self) -> None:
        self._commits += 1
        try:
            self.execute(_COMMIT.format(self._writer, self._commits))
        except psycopg.Error as error:
            if not self._connection.closed:
                raise
            if not self._has_receipt():
                raise StoreUnavailable(self.address.explain(error)) from None

    def _has_receipt(self) -> bool:
        """Whether the last commit went through. Once we hold the lock again, it has ended."""
        deadline = time.monotonic() + DOUBT_SECONDS
        while time.monotonic() < deadline:
            try:
                self._begin()
                last = self.value("select number from receipts where writer = ?", self._writer)
                return bool(last == self._commits)
            except psycopg.OperationalError:
                self._connection.close()
                time.sleep(RECONNECT_SECONDS)
        raise CommitInDoubt(f"{self.address} was lost during a commit")

    def _roll_back(self) -> None:
        if self._connection.info.transaction_status != TransactionStatus.IDLE:
            try:
                self._connection.rollback()
            except psycopg.Error:
                self._connection.close()

    @contextmanager
    def _as_setup_error(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, StoreUnavailable) as error:
            reason = self.address.explain(error)
            raise SetupError(f"Cannot open the database {self.address}: {reason}") from None


class _PlainNumber(Loader):
    """A sum of integers would otherwise be a Decimal."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return float(digits) if b"." in digits else int(digits)


def _is_transient(error: psycopg.Error) -> bool:
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    return isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction)


@lru_cache(512)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"('[^']*')|\?", lambda found: found[1] or f"${next(numbers)}", sql)


def _storable(value: object) -> object:
    """PostgreSQL's text cannot hold NUL. In a JSON body it is already escaped, and so is kept."""
    if isinstance(value, str):
        return value.replace("\0", "\N{REPLACEMENT CHARACTER}")
    return int(value) if isinstance(value, bool) else value
