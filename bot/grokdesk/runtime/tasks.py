"""Tools for asyncio tasks: supervision, fair slots, time limits and last-moment checks."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

import structlog

from grokdesk.errors import ChatUnavailable, StoreUnavailable

BackgroundTask = Callable[[], Awaitable[None]]

FIRST_RESTART_SECONDS = 1.0
MAX_RESTART_SECONDS = 60.0
RECOVERY_SECONDS = 10.0  # a restarted task counts as healthy once it has run this long


# Whose request the current task works on.
current_user: ContextVar[str] = ContextVar("current_user", default="")


_time_limit: ContextVar["TimeLimit | None"] = ContextVar("time_limit", default=None)


_effect_checks: ContextVar[list[Callable[[], None]] | None] = ContextVar(
    "effect_checks", default=None
)

log = structlog.get_logger()


@asynccontextmanager
async def in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def is_cancelling() -> bool:
    """Whether this task was cancelled itself, and did not just await something that was."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


class Supervisor:
    """Restarts long-lived tasks that raise, and knows which of them are failing."""

    def __init__(self) -> None:
        self.failing: set[str] = set()

    async def run(self, task: BackgroundTask) -> None:
        """Run a task until it returns or is cancelled."""
        name, pause = _name(task), FIRST_RESTART_SECONDS

        def recover() -> None:
            nonlocal pause
            pause = FIRST_RESTART_SECONDS
            self.failing.discard(name)

        while True:
            recovery = asyncio.get_running_loop().call_later(RECOVERY_SECONDS, recover)
            try:
                # In a task of its own, which a failing TaskGroup may leave marked as cancelled.
                await asyncio.ensure_future(task())
                return recover()
            except (ChatUnavailable, StoreUnavailable) as outage:
                log.warning("background task postponed", task=name, reason=str(outage))
            except (Exception, asyncio.CancelledError):
                if is_cancelling():
                    raise
                log.exception("background task failed", task=name)
                self.failing.add(name)
            finally:
                recovery.cancel()
            await asyncio.sleep(pause)
            pause = min(pause * 2, MAX_RESTART_SECONDS)


def _name(task: BackgroundTask) -> str:
    return _name(task.func) if isinstance(task, partial) else task.__qualname__


class FairSlots:
    """A semaphore whose next slot goes to whoever holds fewest, and among equals in rotation."""

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._taken = 0
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def is_idle(self) -> bool:
        return not self._taken

    def try_acquire(self, person: str) -> bool:
        self._hand_out()  # the size may have grown
        if has_room := self._taken < self._size():
            self._give(person)
        return has_room

    async def acquire(self, person: str) -> None:
        if self.try_acquire(person):
            return
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(person, deque()).append(granted)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release(person)
            raise

    def release(self, person: str) -> None:
        self._taken -= 1
        self._held[person] -= 1
        if not self._held[person]:
            del self._held[person]
        self._hand_out()

    def _give(self, person: str) -> None:
        self._taken += 1
        self._held[person] += 1

    def _hand_out(self) -> None:
        while self._waiting and self._taken < self._size():
            person = min(self._waiting, key=self._held.__getitem__)
            theirs = self._waiting.pop(person)
            granted = theirs.popleft()
            if theirs:
                self._waiting[person] = theirs
            if not granted.cancelled():
                self._give(person)
                granted.set_result(None)


class TimeLimit:
    """A timeout whose clock can be paused, as while the work waits for a quota."""

    def __init__(self, seconds: float) -> None:
        self._timeout = asyncio.timeout(seconds)
        self._pauses = 0
        self._seconds_left = seconds
        self._is_over = False

    def expired(self) -> bool:
        return self._timeout.expired()

    @asynccontextmanager
    async def applied(self) -> AsyncIterator[None]:
        token = _time_limit.set(self)
        try:
            async with self._timeout:
                yield
        finally:
            self._is_over = True  # a task that the work began may outlive it
            _time_limit.reset(token)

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
    with limit.paused() if (limit := _time_limit.get()) else nullcontext():
        yield


@contextmanager
def guarded_by(check: Callable[[], None]) -> Iterator[None]:
    """Have `before_effect` call this check, which raises to prevent the effect."""
    token = _effect_checks.set([check])
    try:
        yield
    finally:
        _effect_checks.reset(token)


def before_effect() -> None:
    """Run the current action's check, once: an effect that has begun is left to finish."""
    if checks := _effect_checks.get():
        checks[0]()
        checks.clear()
