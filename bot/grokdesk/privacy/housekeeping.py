"""Chores in the background: retention, deletions at xAI, and what the command line has left."""

import asyncio
import time
from collections import deque
from dataclasses import replace
from functools import partial

from grokdesk.budget.spend import SpendWarning
from grokdesk.privacy.forgetting import delete_pending_responses
from grokdesk.records import CallState, CloseCards, ExpireCard
from grokdesk.runtime.queue import TOLERANCE_SECONDS
from grokdesk.runtime.tasks import BackgroundTask
from grokdesk.services import Services

RETENTION_SECONDS = 3600
DELETION_SECONDS = 60
ORDERS_SECONDS = 60
DAY_SECONDS = 86_400
FROM_COMMAND_LINE = (SpendWarning, CloseCards)


def chores(services: Services) -> list[BackgroundTask]:
    return [partial(chore, services) for chore in (remove_old_data, delete_at_xai, take_up_orders)]


async def remove_old_data(services: Services) -> None:
    """Apply retention hourly. A jump of the clock is believed only once it has stood for a day."""
    offsets = deque[float](maxlen=DAY_SECONDS // 3600 + 1)
    while True:
        offsets.append(time.time() - time.monotonic())
        await apply_retention(services, time.monotonic() + min(offsets))
        await asyncio.sleep(RETENTION_SECONDS)


async def delete_at_xai(services: Services) -> None:
    while True:
        await delete_pending_responses(services.store, services.model)
        await asyncio.sleep(DELETION_SECONDS)


async def take_up_orders(services: Services) -> None:
    """A command journals them in a process of its own, which cannot wake ours."""
    while True:
        await asyncio.sleep(ORDERS_SECONDS)  # the queue begins with whatever is there at the start
        for request in await services.store.journal.pending():
            if isinstance(request, FROM_COMMAND_LINE):
                services.queue.wake(request)


async def shorten_cards(services: Services) -> None:
    """Give a card that was made while the clock was ahead no more than the usual time."""
    latest = services.queue.now() + services.manifest.limits.approval_hours * 3600
    for call in await services.store.calls.awaiting():
        if call.expires_at > latest + TOLERANCE_SECONDS:
            expiry = ExpireCard(f"expire:{call.id}:{latest}", call.user, call.place, call=call.id)
            await services.queue.submit(replace(expiry, due_at=latest))
            await services.store.calls.move(call, CallState.AWAITING, expires_at=latest)


async def apply_retention(services: Services, now: float | None = None) -> None:
    manifest, old = services.manifest, services.store.retention
    for remove, days in (
        (old.threads, manifest.retention_days),
        (old.requests, manifest.retention_days),
        (old.posts, manifest.retention_days),
        (old.jobs, manifest.retention_days),
        (services.store.schedules.remove_idle, manifest.retention_days),
        (old.reports, manifest.report_retention_days),
    ):
        while days and await remove((now or time.time()) - days * DAY_SECONDS):
            pass
    await services.store.db.scrub()
