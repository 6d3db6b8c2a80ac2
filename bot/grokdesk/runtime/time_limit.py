"""A time limit whose clock stops while the work waits for a quota."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar

_current: ContextVar["TimeLimit | None"] = ContextVar("time_limit", default=None)


class TimeLimit:
    def __init__(self, seconds: float) -> None:
        self._timeout = asyncio.timeout(seconds)
        self._pauses = 0
        self._seconds_left = seconds
        self._is_over = False

    def expired(self) -> bool:
        return self._timeout.expired()

    @asynccontextmanager
    async def applied(self) -> AsyncIterator[None]:
        token = _current.set(self)
        try:
            async with self._timeout:
                yield
        finally:
            self._is_over = True  # a task that the work began may outlive it
            _current.reset(token)

    @contextmanager
    def paused(self) -> Iterator[None]:
        now = asyncio.get_running_loop().time
        if (deadline := self._timeout.when()) is not None:
            self._seconds_left = deadline - now()
            self._move_to(None)
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._move_to(now() + self._seconds_left)

    def _move_to(self, deadline: float | None) -> None:
        if not (self._is_over or self.expired()):
            self._timeout.reschedule(deadline)


@contextmanager
def time_limit_paused() -> Iterator[None]:
    with limit.paused() if (limit := _current.get()) else nullcontext():
        yield
