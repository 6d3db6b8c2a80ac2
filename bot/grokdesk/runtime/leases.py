"""Keeps a lease, by which one process at a time does a piece of work, while the work runs."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar

from grokdesk.errors import StoreUnavailable
from grokdesk.runtime.tasks import in_background

T = TypeVar("T")
Renew = Callable[[], Awaitable[bool]]  # False if another process has the lease


class LeaseLost(Exception):
    """Another process has taken the lease over."""


async def run_while_leased(work: Coroutine[Any, Any, T], renew: Renew, *, every: float) -> T:
    """Do the work, renewing its lease. If that is lost, cancel the work and raise LeaseLost."""
    task = asyncio.create_task(work)
    try:
        while True:
            await asyncio.wait([task], timeout=every)
            if task.done():
                return task.result()
            if not await renew():
                raise LeaseLost
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def renewing(renew: Renew, *, every: float) -> AbstractAsyncContextManager[None]:
    """Renew a lease during a block, which carries on even if the lease is lost."""

    async def keep() -> None:
        while True:
            await asyncio.sleep(every)
            with suppress(StoreUnavailable):
                await renew()

    return in_background(keep())
