"""A cache of look-ups, which renews the entries in use before they expire."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import Generic, TypeVar

CACHE_SECONDS = 60
RENEW_SECONDS = 45

T = TypeVar("T")
Key = tuple[str, ...]


class Recent(Generic[T]):
    """Gives nothing that was asked for over `CACHE_SECONDS` ago. Callers share one look-up."""

    def __init__(
        self, look_up: Callable[..., Awaitable[T]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._look_up = look_up
        self._clock = clock
        self._known: dict[Key, tuple[float, T]] = {}  # in the order of their arrival
        self._asking: dict[Key, asyncio.Task[T]] = {}

    def __contains__(self, name: str) -> bool:
        return self._age((name,)) < CACHE_SECONDS

    async def get(self, *key: str, fresh: bool = False) -> T:
        if fresh:
            self._known.pop(key, None)
            self._asking.pop(key, None)
        if (age := self._age(key)) >= CACHE_SECONDS:
            return await asyncio.shield(self._asking.get(key) or self._ask(key))
        if age >= RENEW_SECONDS and key not in self._asking:
            self._ask(key, Context())  # on behalf of no turn
        return self._known[key][1]

    def _age(self, key: Key) -> float:
        return self._clock() - self._known[key][0] if key in self._known else CACHE_SECONDS

    def _ask(self, key: Key, context: Context | None = None) -> asyncio.Task[T]:
        asked_at = self._clock()

        async def look_up() -> T:
            return await self._look_up(*key)

        def keep(task: asyncio.Task[T]) -> None:
            worked = not (task.cancelled() or task.exception())
            if self._asking.get(key) is task:  # or a fresher look-up has taken its place
                del self._asking[key]
                if worked:
                    self._remember(key, asked_at, task.result())

        task = self._asking[key] = asyncio.create_task(look_up(), context=context)
        task.add_done_callback(keep)
        return task

    def _remember(self, key: Key, asked_at: float, value: T) -> None:
        self._known.pop(key, None)
        while self._known and self._age(oldest := next(iter(self._known))) >= CACHE_SECONDS:
            del self._known[oldest]
        self._known[key] = (asked_at, value)
