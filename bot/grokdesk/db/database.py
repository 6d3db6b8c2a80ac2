"""The interface to SQLite and PostgreSQL, transactions, and records as JSON."""

import asyncio
import contextvars
import functools
import json
import time
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Sequence,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    contextmanager,
    nullcontext,
)
from dataclasses import dataclass, fields
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from pydantic import TypeAdapter

from grokdesk.errors import CommitInDoubt, StoreUnavailable
from grokdesk.records import Json, ThreadRef

T = TypeVar("T")
P = ParamSpec("P")
S = TypeVar("S", bound="Repository")
Lock = str | ThreadRef  # the name of something that transactions take turns to change

MAX_AHEAD = 4  # the ordinary transactions that an urgent one can find ahead of it
ROWS_AT_ONCE = 500  # in one statement, which can take only so many values
SKIP_EXISTING = "on conflict do nothing"
MAX_OUTAGE_SECONDS = 600
RETRY_SECONDS = 0.25

_is_urgent = contextvars.ContextVar("is_urgent", default=False)


@contextmanager
def high_priority() -> Iterator[None]:
    """Let these transactions go ahead of ordinary ones, as when Slack awaits an ack."""
    token = _is_urgent.set(True)
    try:
        yield
    finally:
        _is_urgent.reset(token)


def unless_urgent(limit: asyncio.Semaphore) -> AbstractAsyncContextManager[None]:
    return nullcontext() if _is_urgent.get() else limit


async def run_on(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    """Run on a thread. If cancelled, see it end, so that no clean-up can overtake it."""
    job = threads.submit(contextvars.copy_context().run, work)
    try:
        return await asyncio.wrap_future(job)
    except asyncio.CancelledError:
        if not job.cancel():
            await asyncio.gather(asyncio.wrap_future(job), return_exceptions=True)
        raise


class Fenced(BaseException):
    """The request was taken over. Like a cancellation, this passes every `except Exception`."""

    sqlstate = "GD001"  # with which the server says so


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    @property
    def description(self) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...


@dataclass(frozen=True)
class _Fetched:
    rows: list[Any]
    description: Any
    rowcount: int

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)


class Result:
    """What a statement returns. Reading it sends the statement, if that is still deferred."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def count(self) -> int:
        """The number of rows that it changed."""
        return self._cursor.rowcount

    def rows(self) -> list[Json]:
        names = [column[0] for column in self._cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in self._cursor]

    def column(self) -> list[Any]:
        return [row[0] for row in self._cursor]

    def value(self) -> Any:
        return next(iter(self.column()), None)


class Database(ABC):
    """Runs transactions, each on a thread that has a connection of its own.

    Those that name the same lock take turns, and one that names none runs alone, however many
    processes use the database. SQLite has one writer, so there every writer runs alone.
    """

    is_shared: bool  # several bots may run on it

    def __init__(self, url: str) -> None:
        self.url = url  # it may hold a password
        # Each is called as a transaction begins, in its caller's context, and raises to refuse it.
        self.guards: list[Callable[[], None]] = []
        # For a transaction that serves several callers. In one's context, it defers a query whose
        # value is false if that caller's request was taken over. None if there is nothing to ask.
        self.still_held: Callable[[], Result | None] = lambda: None
        self.counts: Counter[str] = Counter()  # of transactions and round trips, for measuring
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")
        self._ordinary = asyncio.Semaphore(MAX_AHEAD)

    @abstractmethod
    async def open(self) -> None:
        """Connect and bring the schema up to date, or raise SetupError."""

    @abstractmethod
    def examine(self) -> str:
        """Describe the database without changing it, or raise SetupError if it is unusable."""

    async def close(self) -> None:
        await self._on_thread(self._disconnect)
        self._thread.shutdown()

    async def run(self, work: Callable[[], T], locks: Iterable[Lock] | None = None) -> T:
        """Run a function in a transaction that holds these locks, or else runs alone."""
        self.counts["transactions"] += 1
        self.counts["exclusive"] += locks is None
        if locks is None:
            return await self._run_alone(self._guarded(work))
        return await self._run_locked(self._guarded(work), list(locks))

    async def read(self, work: Callable[[], T]) -> T:
        """Run a function that only reads, on one snapshot. It takes no lock."""
        self.counts["transactions"] += 1
        return await self._start_reading(self._guarded(work))

    def lock(self, name: Lock) -> None:  # noqa: B027
        """Take one more lock before the next statement. SQLite's one writer needs none."""

    def request_scrub(self) -> None:
        """Note that this transaction erased text, of which the files may keep traces."""
        self.defer_insert("unscrubbed", key=uuid.uuid4().hex)

    @abstractmethod
    async def scrub(self) -> bool:
        """Clear the files of erased text, as far as a client can. False means: try later."""

    @abstractmethod
    async def back_up(self, target: Path) -> None: ...

    @abstractmethod
    def notify(self, topic: str) -> None:
        """Tell the replicas that listen, if and when this transaction commits."""

    @abstractmethod
    def listen(self, topic: str) -> AsyncIterator[None]:
        """Yields for each notice, and whenever some may have been missed, as at the start."""

    def defer(self, sql: str, *values: object) -> Result:
        """Queue a statement, to share a round trip with the next that is read, or the commit."""
        cursor = self._cursor(sql, values)  # a local database runs it at once
        return Result(_Fetched(list(cursor), cursor.description, cursor.rowcount))

    def defer_insert(self, table: str, /, **values: object) -> Result:
        columns, marks = ", ".join(values), ", ".join("?" * len(values))
        sql = f"insert into {table} ({columns}) values ({marks}) on conflict do nothing"
        return self.defer(sql, *values.values())

    def execute(self, sql: str, *values: object) -> int:
        """Run a statement, and count the rows that it changed."""
        return self._cursor(sql, values).rowcount

    def execute_script(self, sql: str) -> None:
        """Run a migration's SQL, which on PostgreSQL may be several statements."""
        self.execute(sql)

    def rows(self, sql: str, *values: object) -> list[Json]:
        return Result(self._cursor(sql, values)).rows()

    def column(self, sql: str, *values: object) -> list[Any]:
        return Result(self._cursor(sql, values)).column()

    def value(self, sql: str, *values: object) -> Any:
        return Result(self._cursor(sql, values)).value()

    def insert(self, table: str, /, **values: object) -> bool:
        """Add a row, unless one with its key is there."""
        return self.defer_insert(table, **values).count() == 1

    def _guarded(self, work: Callable[[], T]) -> Callable[[], T]:
        def guarded() -> T:
            for guard in self.guards:
                guard()
            return work()

        return guarded

    async def _run_alone(self, work: Callable[[], T]) -> T:
        async with unless_urgent(self._ordinary):
            return await run_on(self._thread, lambda: self._transact(work))

    def _run_locked(self, work: Callable[[], T], locks: list[Lock]) -> Awaitable[T]:
        return self._run_alone(work)

    def _start_reading(self, work: Callable[[], T]) -> Awaitable[T]:
        return self._run_alone(work)

    def _transact(self, work: Callable[[], T]) -> T:
        with self._transaction():
            return work()

    @abstractmethod
    def _cursor(self, sql: str, values: Sequence[object]) -> Cursor: ...

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _on_thread(self, work: Callable[[], T]) -> asyncio.Future[T]:
        context = contextvars.copy_context()
        return asyncio.get_running_loop().run_in_executor(self._thread, context.run, work)


class Repository:
    """The queries on one subject."""

    def __init__(self, db: Database) -> None:
        self.db = db


Method = Callable[Concatenate[S, P], T]
AsyncMethod = Callable[Concatenate[S, P], Coroutine[Any, Any, T]]


def transaction(method: Method[S, P, T]) -> AsyncMethod[S, P, T]:
    """Turn a repository's plain method into a coroutine that runs it in one transaction.

    It runs alone, which is always safe, but every other writer waits for it.
    """

    @functools.wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.db.run(lambda: method(self, *args, **kwargs))

    return run


def transaction_on(
    *locks: Lock | Callable[..., Iterable[Lock]],
) -> Callable[[Method[S, P, T]], AsyncMethod[S, P, T]]:
    """Like `transaction`, but it runs beside those that name none of the same locks.

    Give each lock's name, or a function from the method's arguments to a list of names. Every
    writer of the same rows must name the same lock. After a deadlock, the method runs again.
    """

    def decorate(method: Method[S, P, T]) -> AsyncMethod[S, P, T]:
        @functools.wraps(method)
        async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
            names: list[Lock] = []
            for lock in locks:
                names += lock(*args, **kwargs) if callable(lock) else [lock]
            return await self.db.run(lambda: method(self, *args, **kwargs), names)

        return run

    return decorate


def thread_transaction(method: Method[S, P, T]) -> AsyncMethod[S, P, T]:
    """A transaction that locks the thread of its first argument: a ThreadRef, or its `place`."""

    def thread(first: Any, /, *_: object, **__: object) -> list[Lock]:
        return [first if isinstance(first, ThreadRef) else first.place]

    return transaction_on(thread)(method)


def read_only(method: Method[S, P, T]) -> AsyncMethod[S, P, T]:
    """A transaction that only reads. It sees one snapshot, and waits for no writer."""

    @functools.wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.db.read(lambda: method(self, *args, **kwargs))

    return run


def retry_on_outage(
    step: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    """Retry while the database is down. For recording what is already done or paid for."""

    @functools.wraps(step)
    async def run(*args: P.args, **kwargs: P.kwargs) -> T:
        deadline = time.monotonic() + MAX_OUTAGE_SECONDS
        while True:
            try:
                return await step(*args, **kwargs)
            except StoreUnavailable as outage:
                if isinstance(outage, CommitInDoubt) or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    return run


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_plain)


def encode(record: Any) -> str:
    body = _ENCODER.encode(record)
    # JSON can spell half a surrogate pair, which no database can hold.
    return body.encode(errors="replace").decode()


def decode(kind: type[T], body: str) -> T:
    record: T = _adapter(kind).validate_json(body)
    return record


def insert_all(db: Database, table: str, rows: Sequence[Json], on_conflict: str = "") -> None:
    """Insert rows in one statement. By default, those whose keys are there are left out."""
    if values := [[row[name] for name in rows[0]] for row in rows]:
        db.defer(
            f"insert into {table} ({', '.join(rows[0])}) values {tuples(values)}"
            f" on conflict {on_conflict or 'do nothing'}",
            *chain(*values),
        )


def insert_rows(db: Database, into: str, rows: Sequence[Sequence[object]], end: str = "") -> None:
    """Insert any number of rows, in order. `into` is a table, with or without its columns."""
    for start in range(0, len(rows), ROWS_AT_ONCE):
        batch = rows[start : start + ROWS_AT_ONCE]
        db.defer(f"insert into {into} values {tuples(batch)} {end}", *chain.from_iterable(batch))


def marks(values: Iterable[object]) -> str:
    """A placeholder for each value. With none, `in (...)` matches nothing."""
    return ", ".join("?" for _ in values) or "null"


def tuples(rows: Sequence[Sequence[object]]) -> str:
    """Placeholders for the rows of a `values` clause."""
    return ", ".join([f"({marks(rows[0])})"] * len(rows))
