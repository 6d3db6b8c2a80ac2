"""One connection to PostgreSQL: statements sent in batches, and commits that are never in doubt.

It drives libpq's pipeline itself. psycopg's would write each statement to the socket apart, and
the server never times out a client that freezes between two of them while it holds a lock.
"""

import hashlib
import itertools
import re
import select
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader, PyFormat, Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from grokdesk.config.environment import Secrets
from grokdesk.errors import CommitInDoubt, SetupError

RECONNECT_SECONDS = 0.25
DOUBT_SECONDS = 10  # how long to keep asking whether a commit went through
MAX_PREPARED = 1000  # then a new connection starts afresh
MAX_PREPARED_VALUES = 32  # a statement with more is made for its batch, and seldom comes again

# The server ends the session of a replica that stalls or vanishes while it holds a lock.
_SESSION = """set idle_in_transaction_session_timeout = '3s'; set lock_timeout = '10s';
    set tcp_user_timeout = '3s'; set jit = off"""
# Each session holds a lock of its own. Once its successor has that, its last commit has ended.
_SUCCEED = """select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory'
    and objsubid = 1 and (classid::bigint << 32 | objid::bigint) = {0};
    select pg_advisory_lock({0})"""
# A transaction that wrote leaves its number, in case the reply to its commit is lost.
_RECEIPT = """insert into receipts select ?, ? where txid_current_if_assigned() is not null
    on conflict (writer) do update set number = excluded.number"""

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


class Statement:
    """A queued statement, and then its result."""

    def __init__(self, connection: "Connection", sql: str, values: Sequence[object]) -> None:
        self.sql = _numbered(sql) if values else sql
        self.adapter = Transformer(connection.raw)
        storable = [_storable(value) for value in values]
        self.values = self.adapter.dump_sequence(storable, [PyFormat.AUTO] * len(values))
        self.key = (self.sql, self.adapter.types)
        self.result: PGresult | None = None
        self.sender: Connection | None = connection  # until it is sent

    @property
    def rowcount(self) -> int:
        return self._wait().command_tuples or 0

    @property
    def description(self) -> list[tuple[str]]:
        result = self._wait()
        return [((result.fname(index) or b"").decode(),) for index in range(result.nfields)]

    def __iter__(self) -> Iterator[Any]:
        result = self._wait()
        self.adapter.set_pgresult(result)
        return iter(self.adapter.load_rows(0, result.ntuples, tuple) if result.ntuples else ())

    def _wait(self) -> PGresult:
        if self.sender:
            self.sender.flush()
        if self.result is None:
            raise CommitInDoubt("The database's reply was lost")
        return self.result


class Connection:
    """Used by one thread. It connects when first needed, and again after it is cut."""

    raw: psycopg.Connection

    def __init__(self, address: Address, counts: Counter[str]) -> None:
        self._address = address
        self._counts = counts
        self._writer = uuid.uuid4().hex
        self._commits = 0
        self._names = itertools.count()
        self._prepared: dict[object, bytes] = {}
        self._queued: list[Statement] = []
        # What each reply that is to come answers: a statement, its preparation, or a batch's end.
        self._expected: deque[tuple[Statement, bool] | None] = deque()
        self._has_begun = False  # the server has answered in this transaction

    def queue(self, sql: str, values: Sequence[object] = ()) -> Statement:
        self._queued.append(statement := Statement(self, sql, values))
        return statement

    def flush(self) -> None:
        """Send what is queued, and wait for the results."""
        batch = self._take_queued()
        try:
            self._exchange(batch)
        except psycopg.Error:
            if self._has_begun or not self.raw.closed:
                raise
            self._connect()  # it was cut while idle, so nothing is lost
            self._exchange(batch)

    @contextmanager
    def transaction(self, is_read_only: bool = False) -> Iterator[None]:
        has_committed = False
        try:
            if len(self._prepared) > MAX_PREPARED or not self._is_connected():
                self._connect()
            self._has_begun = False
            # A writer's snapshot would date from before the wait for its locks.
            mode = "repeatable read read only" if is_read_only else "read committed"
            self.queue(f"begin isolation level {mode}")
            yield
            if not is_read_only:
                self._commit()
                has_committed = True
            elif self._queued:
                self.flush()
        finally:
            self._take_queued()
            if self._has_begun and not has_committed:
                self._roll_back()

    def copy(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.unbatched() as raw, raw.cursor().copy(sql) as stream:
            for row in rows:
                stream.write_row([_storable(value) for value in row])

    @contextmanager
    def unbatched(self) -> Iterator[psycopg.Connection]:
        """For what a pipeline cannot carry."""
        if self._queued:
            self.flush()
        self.raw.pgconn.exit_pipeline_mode()
        try:
            yield self.raw
        finally:
            if not self.raw.closed:
                self.raw.pgconn.enter_pipeline_mode()

    def is_closed(self) -> bool:
        return not hasattr(self, "raw") or self.raw.closed

    def drop(self) -> None:
        if hasattr(self, "raw"):
            self.raw.close()

    def close(self) -> None:
        if not self.is_closed() and self._commits:
            with suppress(psycopg.Error):
                self._exchange([self._own_receipt("delete")])
        self.drop()

    def _own_receipt(self, verb: str) -> Statement:
        statement = Statement(self, f"{verb} from receipts where writer = ?", [self._writer])
        statement.sender = None
        return statement

    def _is_connected(self) -> bool:
        if self.is_closed():
            return False
        try:
            self.raw.pgconn.consume_input()  # the server's last words, if any
            self.raw.pgconn.consume_input()  # and then the end of the stream
        except psycopg.OperationalError:
            return False
        return True

    def _connect(self) -> None:
        self.drop()
        self._has_begun = False
        self._prepared.clear()
        self._expected.clear()
        raw = psycopg.connect(autocommit=True, prepare_threshold=None, **self._address.parameters)
        try:
            if raw.info.parameter_status("server_encoding") != "UTF8":
                raise SetupError(
                    f"{self._address} cannot hold all text. Create it with encoding UTF8."
                )
            raw.adapters.register_loader("numeric", _PlainNumber)
            raw.execute(f"{_SESSION}; {_SUCCEED.format(lock_number(self._writer))}")
            raw.pgconn.enter_pipeline_mode()
        except BaseException:
            raw.close()
            raise
        self.raw = raw

    def _commit(self) -> None:
        self._commits += 1
        self.queue(_RECEIPT, [self._writer, self._commits])
        self.queue("commit")
        batch, is_whole = self._take_queued(), not self._has_begun
        for may_resend in (is_whole, False):
            try:
                return self._exchange(batch)
            except psycopg.Error:
                if not self.raw.closed:
                    raise
                if self._has_receipt():
                    return None
                if not may_resend:
                    self.raw.close()
                    raise
        return None

    def _has_receipt(self) -> bool:
        """Whether the last commit went through."""
        deadline = time.monotonic() + DOUBT_SECONDS
        while time.monotonic() < deadline:
            try:
                self._connect()
                self._exchange([receipt := self._own_receipt("select number")])
                return list(receipt) == [(self._commits,)]
            except psycopg.OperationalError:
                time.sleep(RECONNECT_SECONDS)
        raise CommitInDoubt(f"{self._address} was lost during a commit")

    def _roll_back(self) -> None:
        """End the transaction. The reply is read with the next one's, so nobody waits for it."""
        with suppress(psycopg.Error):
            self._send([Statement(self, "rollback", ())], may_prepare=False)

    def _take_queued(self) -> list[Statement]:
        batch, self._queued = self._queued, []
        for statement in batch:
            statement.sender = None
        return batch

    def _exchange(self, batch: list[Statement]) -> None:
        self._counts["round_trips"] += 1
        self._counts["statements"] += len(batch)
        self._send(batch)
        failure = self._receive()
        self._has_begun = True
        if failure:
            raise psycopg.errors.error_from_result(failure)

    def _send(self, batch: list[Statement], may_prepare: bool = True) -> None:
        wire = self.raw.pgconn
        with self._closing_on_error():
            for each in batch:
                sql, types, formats = each.sql.encode(), each.adapter.types, each.adapter.formats
                name = self._prepared.get(each.key)
                if not name and may_prepare and len(each.values) <= MAX_PREPARED_VALUES:
                    name = self._prepared[each.key] = b"s%d" % next(self._names)
                    wire.send_prepare(name, sql, types)
                    self._expected.append((each, True))
                if name:
                    wire.send_query_prepared(name, each.values, formats)
                else:
                    wire.send_query_params(sql, each.values, types, formats)
                self._expected.append((each, False))
            wire.pipeline_sync()
            self._expected.append(None)
            while wire.flush():
                self._poll(select.POLLIN | select.POLLOUT)

    def _receive(self) -> PGresult | None:
        """Read every reply that is due, and return the first failure."""
        wire, failure = self.raw.pgconn, None
        with self._closing_on_error():
            while self._expected:
                while wire.is_busy():
                    self._poll(select.POLLIN)
                if (result := wire.get_result()) is None:  # between two statements
                    if self.raw.closed:
                        raise psycopg.OperationalError("the connection is lost")
                    continue
                has_failed = result.status in (ExecStatus.FATAL_ERROR, ExecStatus.PIPELINE_ABORTED)
                if has_failed and not failure:
                    failure = result
                if expected := self._expected.popleft():
                    statement, is_preparation = expected
                    if is_preparation and has_failed:
                        del self._prepared[statement.key]
                    elif not (is_preparation or has_failed):
                        statement.result = result
                elif result.status != ExecStatus.PIPELINE_SYNC:  # the server is hanging up
                    raise psycopg.errors.error_from_result(result)
        return failure

    def _poll(self, events: int) -> None:
        poll = select.poll()
        poll.register(self.raw.pgconn.socket, events)
        poll.poll()
        self.raw.pgconn.consume_input()

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        """Half an exchange leaves the connection out of step with the server."""
        try:
            yield
        except BaseException:
            self.raw.close()
            raise


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=7).digest())


class _PlainNumber(Loader):
    """A sum of integers would otherwise be a Decimal."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return float(digits) if b"." in digits else int(digits)


@lru_cache(512)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"('[^']*')|\?", lambda found: found[1] or f"${next(numbers)}", sql)


def _storable(value: object) -> object:
    """PostgreSQL's text cannot hold NUL. In a JSON body it is already escaped, and so is kept."""
    if isinstance(value, str):
        return value.replace("\0", "\N{REPLACEMENT CHARACTER}")
    return int(value) if isinstance(value, bool) else value
