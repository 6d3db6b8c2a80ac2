"""Reserves an estimate before each model request, and settles it to the cost afterwards."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grokdesk.core.desk import Desk
from grokdesk.core.money import days
from grokdesk.core.money.estimates import expected_cost, final_cost, price_of
from grokdesk.core.money.meters import meters_for
from grokdesk.core.money.raises import refusal
from grokdesk.core.money.warnings import warning
from grokdesk.core.policy import Scene
from grokdesk.core.turn import CannotGoOn
from grokdesk.records import Prompt, Request, Usage
from grokdesk.store.spend import Basis, OverLimit, Reservation


@asynccontextmanager
async def metered(
    desk: Desk, request: Request, scene: Scene, prompt: Prompt, chain_tokens: int, usage: Usage
) -> AsyncIterator[None]:
    """The model fills in the usage. Afterwards its `ticks` are what was charged."""
    day, price = days.today(), price_of(desk.manifest.model, prompt.model)
    held = Reservation(
        id=uuid.uuid4().hex,
        day=str(day),
        request=request,
        model=prompt.model,
        ticks=expected_cost(price, prompt, chain_tokens),
        meters=meters_for(desk.manifest.limits, scene, request.turn, day),
    )
    try:
        await desk.store.spend.reserve(held)
    except OverLimit as over:
        raise CannotGoOn(await refusal(desk, over.reading, held.ticks, day)) from None

    whole = False
    try:
        yield
        whole = True
    finally:
        usage.ticks, basis = final_cost(price, usage, held.ticks, whole=whole)
        await asyncio.shield(_settle(desk, held, usage, basis))


async def _settle(desk: Desk, held: Reservation, usage: Usage, basis: Basis) -> None:
    for due in await desk.store.spend.settle(held, usage, basis, warning):
        desk.queue.wake(due)
