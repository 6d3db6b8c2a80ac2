"""Chores in the background: retention, deletions at xAI, and what the command line has left."""

import asyncio
import time
from collections import deque
from dataclasses import replace
from functools import partial

from grokdesk.core.background import Chore
from grokdesk.core.clock import TOLERANCE_SECONDS
from grokdesk.core.desk import Desk
from grokdesk.core.forgetting import delete_condemned
from grokdesk.records import CallState, Request

RETENTION_SECONDS = 3600
DELETION_SECONDS = 60
ORDERS_SECONDS = 60
DAY_SECONDS = 86_400
FROM_COMMAND_LINE = ("spend_warning", "halted")


def chores(desk: Desk) -> list[Chore]:
    return [partial(chore, desk) for chore in (remove_old_data, delete_at_xai, take_up_orders)]


async def remove_old_data(desk: Desk) -> None:
    """Apply retention hourly. A jump of the clock is believed only once it has stood for a day."""
    offsets = deque[float](maxlen=DAY_SECONDS // 3600 + 1)
    while True:
        offsets.append(time.time() - time.monotonic())
        await apply_retention(desk, time.monotonic() + min(offsets))
        await asyncio.sleep(RETENTION_SECONDS)


async def delete_at_xai(desk: Desk) -> None:
    while True:
        await delete_condemned(desk.store, desk.model)
        await asyncio.sleep(DELETION_SECONDS)


async def take_up_orders(desk: Desk) -> None:
    """A command journals them in a process of its own, which cannot wake ours."""
    while True:
        await asyncio.sleep(ORDERS_SECONDS)  # the queue begins with whatever is there at the start
        for request in await desk.store.journal.pending():
            if request.kind in FROM_COMMAND_LINE:
                desk.queue.wake(request)


async def shorten_cards(desk: Desk) -> None:
    """Give a card that was made while the clock was ahead no more than the usual time."""
    latest = desk.queue.now() + desk.manifest.limits.approval_hours * 3600
    for call in await desk.store.calls.awaiting():
        if call.expires_at > latest + TOLERANCE_SECONDS:
            expiry = Request(f"expire:{call.id}:{latest}", "expire", call.user, call.place, call.id)
            await desk.queue.submit(replace(expiry, due_at=latest))
            await desk.store.calls.move(call, CallState.AWAITING, expires_at=latest)


async def apply_retention(desk: Desk, now: float | None = None) -> None:
    manifest, old = desk.manifest, desk.store.retention
    for remove, days in (
        (old.threads, manifest.retention_days),
        (old.requests, manifest.retention_days),
        (old.posts, manifest.retention_days),
        (old.jobs, manifest.retention_days),
        (desk.store.schedules.remove_idle, manifest.retention_days),
        (old.reports, manifest.report_retention_days),
    ):
        while days and await remove((now or time.time()) - days * DAY_SECONDS):
            pass
    await desk.store.db.scrub()
