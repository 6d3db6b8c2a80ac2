"""Background tasks: for as long as a block runs, and restarted if they fail."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import structlog

from grokdesk.errors import ChatUnavailable, StoreUnavailable

BackgroundTask = Callable[[], Awaitable[None]]

FIRST_RESTART_SECONDS = 1.0
MAX_RESTART_SECONDS = 60.0
RECOVERY_SECONDS = 10.0  # a restarted task counts as healthy once it has run this long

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

    async def run(self, chore: BackgroundTask) -> None:
        """Run a chore until it returns or is cancelled."""
        name, pause = _name(chore), FIRST_RESTART_SECONDS

        def recover() -> None:
            nonlocal pause
            pause = FIRST_RESTART_SECONDS
            self.failing.discard(name)

        while True:
            recovery = asyncio.get_running_loop().call_later(RECOVERY_SECONDS, recover)
            try:
                # In a task of its own, which a failing TaskGroup may leave marked as cancelled.
                await asyncio.ensure_future(chore())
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


def _name(chore: BackgroundTask) -> str:
    return _name(chore.func) if isinstance(chore, partial) else chore.__qualname__
