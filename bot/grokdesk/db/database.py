"""The interface to SQLite and PostgreSQL, transactions, and records as JSON."""

import asyncio
import contextvars
import functools
import json
import math
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from pydantic import TypeAdapter

from grokdesk.errors import CommitInDoubt, StoreUnavailable
from grokdesk.records import Json

T = TypeVar("T")
P = ParamSpec("P")
S = TypeVar("S", bound="Repository")

MAX_AHEAD = 4  # the ordinary transactions that an urgent one can find ahead of it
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


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    @property
    def description(self) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...


class Database(ABC):
    """One connection, which has a thread of its own and is used only inside a transaction.

    A transaction runs alone, however many processes use the database.
    """

    is_shared: bool  # several bots may run on it

    def __init__(self, url: str) -> None:
        self.url = url  # it may hold a password
        # Each is called as a transaction begins, in its caller's context, and raises to refuse it.
        self.guards: list[Callable[[], None]] = []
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

    async def run(self, work: Callable[[], T]) -> T:
        """Run a function in a transaction, on the connection's thread."""

        def guarded() -> T:
            with self._transaction():
                for guard in self.guards:
                    guard()
                return work()

        async with nullcontext() if _is_urgent.get() else self._ordinary:
            return await self._on_thread(guarded)

    def request_scrub(self) -> None:
        """Note that this transaction erased text, of which the files may keep traces."""
        self.insert("unscrubbed", key=uuid.uuid4().hex)

    @abstractmethod
    async def scrub(self, max_bytes: float = math.inf) -> bool:
        """Clear the files of erased text, as far as a client can. False means: try later."""

    @abstractmethod
    async def back_up(self, target: Path) -> None: ...

    @abstractmethod
    def notify(self, topic: str) -> None:
        """Tell the replicas that listen, if and when this transaction commits."""

    @abstractmethod
    def listen(self, topic: str) -> AsyncIterator[None]:
        """Yields for each notice, and whenever some may have been missed, as at the start."""

    def execute(self, sql: str, *values: object) -> int:
        """Run a statement, and count the rows that it changed."""
        return self._cursor(sql, values).rowcount

    def rows(self, sql: str, *values: object) -> list[Json]:
        cursor = self._cursor(sql, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def column(self, sql: str, *values: object) -> list[Any]:
        cursor = self._cursor(sql, values)
        return [row[0] for row in cursor] if cursor.description else []

    def value(self, sql: str, *values: object) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def insert(self, table: str, /, **values: object) -> bool:
        """Add a row, unless one with its key is there."""
        columns, marks = ", ".join(values), ", ".join("?" * len(values))
        sql = f"insert into {table} ({columns}) values ({marks}) on conflict do nothing"
        return self.execute(sql, *values.values()) == 1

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


def transaction(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """Turn a repository's plain method into a coroutine that runs it in one transaction."""

    @functools.wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.db.run(lambda: method(self, *args, **kwargs))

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
