"""Corrects cards after the clock was set back."""

from dataclasses import replace

from grokdesk.records import CallState, ExpireCard
from grokdesk.runtime.queue import TOLERANCE_SECONDS
from grokdesk.services import Services


async def shorten_cards(services: Services) -> None:
    """Give a card that was made while the clock was ahead no more than the usual time."""
    latest = services.queue.now() + services.manifest.limits.approval_hours * 3600
    for call in await services.store.calls.awaiting():
        if call.expires_at > latest + TOLERANCE_SECONDS:
            expiry = ExpireCard(f"expire:{call.id}:{latest}", call.user, call.place, call=call.id)
            await services.queue.submit(replace(expiry, due_at=latest))
            await services.store.calls.move(call, CallState.AWAITING, expires_at=latest)
