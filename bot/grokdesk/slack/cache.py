"""A short-lived cache of look-ups, which keeps those in use off a question's path."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import dataclass
from typing import Generic, TypeVar

from grokdesk.runtime.tasks import time_limit_paused

CACHE_SECONDS = 60
RENEW_SECONDS = 45

T = TypeVar("T")
Key = tuple[str, ...]


@dataclass(frozen=True)
class _Entry(Generic[T]):
    value: T
    number: int  # counts look-ups in the order in which they started
    arrived_at: float  # not when it was asked for, since it may have waited a minute for quota


class RefreshingCache(Generic[T]):
    """An async cache that renews entries in use before they expire. Callers share a look-up."""

    def __init__(
        self,
        look_up: Callable[..., Awaitable[T]],
        clock: Callable[[], float] = time.monotonic,
        *,
        look_up_fresh: Callable[..., Awaitable[T]] | None = None,
    ) -> None:
        self._look_up = look_up
        self._look_up_fresh = look_up_fresh or look_up
        self._clock = clock
        self._entries: dict[Key, _Entry[T]] = {}  # in the order of their arrival
        self._in_flight: dict[Key, asyncio.Task[T]] = {}
        self._fresh: dict[Key, asyncio.Task[T]] = {}
        self._keeping: dict[asyncio.Task[T], Key] = {}  # look-ups whose result will be stored
        self._numbers = itertools.count()

    def __contains__(self, name: str) -> bool:
        return self._age((name,)) < CACHE_SECONDS

    async def get(self, *key: str, fresh: bool = False) -> T:
        """Return the value. With `fresh`, it comes from a look-up that began after this call."""
        if fresh:
            return await self._get_fresh(key)
        if (age := self._age(key)) >= CACHE_SECONDS:
            return await asyncio.shield(self._shared_lookup(key))
        if age >= RENEW_SECONDS:
            self._shared_lookup(key, Context())  # outside the caller's turn
        return self._entries[key].value

    def expect(self, name: str) -> None:
        """Start a look-up in the background, for a value that will soon be needed."""
        if name not in self:
            self._shared_lookup((name,))

    def put(self, name: str, value: T) -> None:
        self._store((name,), _Entry(value, next(self._numbers), self._clock()))

    def drop(self, name: str) -> None:
        """Forget a value, and whatever the look-ups under way will say of it."""
        self._entries.pop((name,), None)
        self._in_flight.pop((name,), None)
        self._keeping = {task: key for task, key in self._keeping.items() if key != (name,)}

    async def _get_fresh(self, key: Key) -> T:
        # Those who arrive during one look-up share the next, so a crowd costs two calls.
        if earlier := self._fresh.get(key):
            with time_limit_paused():
                await asyncio.wait([earlier])
        if key not in self._fresh:
            self._fresh[key] = self._start_lookup(key, self._look_up_fresh)
            self._fresh[key].add_done_callback(lambda _: self._fresh.pop(key))
        return await asyncio.shield(self._fresh[key])

    def _age(self, key: Key) -> float:
        return (
            self._clock() - self._entries[key].arrived_at if key in self._entries else CACHE_SECONDS
        )

    def _shared_lookup(self, key: Key, context: Context | None = None) -> asyncio.Task[T]:
        if key not in self._in_flight:
            self._in_flight[key] = self._start_lookup(key, self._look_up, context)
        return self._in_flight[key]

    def _start_lookup(
        self, key: Key, look_up: Callable[..., Awaitable[T]], context: Context | None = None
    ) -> asyncio.Task[T]:
        number = next(self._numbers)

        async def run() -> T:
            return await look_up(*key)

        def keep(task: asyncio.Task[T]) -> None:
            if self._in_flight.get(key) is task:
                del self._in_flight[key]
            is_dropped = self._keeping.pop(task, None) is None
            is_stale = key in self._entries and self._entries[key].number > number
            if not (task.cancelled() or task.exception() or is_stale or is_dropped):
                self._store(key, _Entry(task.result(), number, self._clock()))

        task = asyncio.create_task(run(), context=context)
        self._keeping[task] = key
        task.add_done_callback(keep)
        return task

    def _store(self, key: Key, entry: _Entry[T]) -> None:
        self._entries.pop(key, None)
        while self._entries and self._age(oldest := next(iter(self._entries))) >= CACHE_SECONDS:
            del self._entries[oldest]
        self._entries[key] = entry
