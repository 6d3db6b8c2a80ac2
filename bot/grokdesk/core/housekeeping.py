"""Chores in the background: retention, deletions at xAI, and what the command line has left."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from grokdesk.core.desk import Desk
from grokdesk.core.forgetting import delete_condemned

RETENTION_SECONDS = 3600
DELETION_SECONDS = 60
ORDERS_SECONDS = 60
DAY_SECONDS = 86_400
FROM_COMMAND_LINE = ("spend_warning", "halted")

log = structlog.get_logger()


async def keep_house(desk: Desk) -> None:
    async with asyncio.TaskGroup() as chores:
        chores.create_task(_every(RETENTION_SECONDS, lambda: apply_retention(desk)))
        chores.create_task(
            _every(DELETION_SECONDS, lambda: delete_condemned(desk.store, desk.model))
        )
        chores.create_task(take_up_orders(desk))


async def take_up_orders(desk: Desk) -> None:
    """A command journals them in a process of its own, which cannot wake ours."""

    async def wake() -> None:
        for request in await desk.store.journal.pending():
            if request.kind in FROM_COMMAND_LINE:
                desk.queue.wake(request)

    await asyncio.sleep(ORDERS_SECONDS)  # the queue begins with whatever is there at the start
    await _every(ORDERS_SECONDS, wake)


async def apply_retention(desk: Desk) -> None:
    manifest, old = desk.manifest, desk.store.retention
    for remove, days in (
        (old.threads, manifest.retention_days),
        (old.requests, manifest.retention_days),
        (old.posts, manifest.retention_days),
        (old.jobs, manifest.retention_days),
        (desk.store.schedules.remove_idle, manifest.retention_days),
        (old.reports, manifest.report_retention_days),
    ):
        while days and await remove(time.time() - days * DAY_SECONDS):
            pass
    await desk.store.db.scrub()


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except Exception:
            log.exception("housekeeping failed")
        await asyncio.sleep(seconds)
