"""A cache of look-ups, which renews the entries in use before they expire."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import dataclass
from typing import Generic, TypeVar

CACHE_SECONDS = 60
RENEW_SECONDS = 45

T = TypeVar("T")
Key = tuple[str, ...]


@dataclass(frozen=True)
class _Entry(Generic[T]):
    value: T
    number: int  # of its look-up, in the order of asking
    arrived_at: float  # not when it was asked for, since it may have waited a minute for quota


class RefreshingCache(Generic[T]):
    """Gives nothing that arrived over `CACHE_SECONDS` ago. Callers share one look-up."""

    def __init__(
        self, look_up: Callable[..., Awaitable[T]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._look_up = look_up
        self._clock = clock
        self._known: dict[Key, _Entry[T]] = {}  # in the order of their arrival
        self._asking: dict[Key, asyncio.Task[T]] = {}
        self._numbers = itertools.count()

    def __contains__(self, name: str) -> bool:
        return self._age((name,)) < CACHE_SECONDS

    async def get(self, *key: str, fresh: bool = False) -> T:
        """A `fresh` look-up is the caller's own, so that nobody else comes to wait for it."""
        if fresh:
            return await asyncio.shield(self._ask(key))
        if (age := self._age(key)) >= CACHE_SECONDS:
            return await asyncio.shield(self._shared(key))
        if age >= RENEW_SECONDS:
            self._shared(key, Context())  # on behalf of no turn
        return self._known[key].value

    def expect(self, name: str) -> None:
        """Begin a look-up that will soon be needed."""
        if name not in self:
            self._shared((name,))

    def _age(self, key: Key) -> float:
        return self._clock() - self._known[key].arrived_at if key in self._known else CACHE_SECONDS

    def _shared(self, key: Key, context: Context | None = None) -> asyncio.Task[T]:
        if key not in self._asking:
            self._asking[key] = self._ask(key, context)
            self._asking[key].add_done_callback(lambda _: self._asking.pop(key))
        return self._asking[key]

    def _ask(self, key: Key, context: Context | None = None) -> asyncio.Task[T]:
        number = next(self._numbers)

        async def look_up() -> T:
            return await self._look_up(*key)

        def keep(task: asyncio.Task[T]) -> None:
            is_overtaken = key in self._known and self._known[key].number > number
            if not (task.cancelled() or task.exception() or is_overtaken):
                self._remember(key, _Entry(task.result(), number, self._clock()))

        task = asyncio.create_task(look_up(), context=context)
        task.add_done_callback(keep)
        return task

    def _remember(self, key: Key, entry: _Entry[T]) -> None:
        self._known.pop(key, None)
        while self._known and self._age(oldest := next(iter(self._known))) >= CACHE_SECONDS:
            del self._known[oldest]
        self._known[key] = entry
