"""Reserves money before each model request, and settles it to the cost afterwards."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass

from grokdesk.agent.turn import EndTurn
from grokdesk.budget import meters as days
from grokdesk.budget.estimates import Estimator, prompt_tokens
from grokdesk.budget.meters import meters_for, turn_meter
from grokdesk.budget.raise_store import refusal
from grokdesk.budget.spend import MAX_REQUEST_TICKS, Basis, OverLimit, Spend, warning
from grokdesk.errors import RateLimited
from grokdesk.policy import PolicyContext
from grokdesk.ports import Model, Progress
from grokdesk.records import Completion, Notice, Prompt, Request, Reservation, Usage
from grokdesk.services import Services

OUTDATED = "My settings changed while your question was waiting. Please ask it again."


class PromptOutdated(RateLimited):
    """What may be sent changed while a request waited for money. Build it again."""


@dataclass(frozen=True)
class MeteredRequest:
    """One request, from its reservation to its charge."""

    spend: Spend
    held: Reservation
    estimator: Estimator
    wake: Callable[[Request], None] | None = None  # given each warning that falls due
    around_wait: Callable[[], AbstractAsyncContextManager[None]] = nullcontext

    async def ask(
        self, model: Model, prompt: Prompt, progress: Progress, usage: Usage
    ) -> Completion:
        """Raises OverLimit. Afterwards the usage's `ticks` are what was charged."""
        whole = False
        with self.spend.line.leased(self.held.id):
            try:
                room = await self._reserve()
                usage.is_over_limit = lambda: self.estimator.so_far(usage) > room
                completion = await model.ask(prompt, progress, usage)
                whole = not completion.over_limit
                return completion
            finally:
                # Also after a stop in line, or one that came as the reservation was being written.
                usage.ticks, basis = self.estimator.final(usage, self.held.ticks, whole=whole)
                await asyncio.shield(self._settle(usage, basis))

    async def _reserve(self) -> int:
        """Wait for room under every limit. Returns the most that the request may cost."""
        while (readings := await self.spend.reserve(self.held)) is None:
            async with self.around_wait():
                await self.spend.line.wait(self.held.id)
        turn = (each.left for each in readings if each.meter.span == "question")
        return min(next(turn, self.held.worst), MAX_REQUEST_TICKS)

    async def _settle(self, usage: Usage, basis: Basis) -> None:
        for due in await self.spend.settle(self.held, usage, basis, warning):
            if self.wake:
                self.wake(due)


async def ask_metered(
    services: Services,
    request: Request,
    context: PolicyContext,
    prompt: Prompt,
    progress: Progress,
    usage: Usage,
    chain_tokens: int,
) -> Completion:
    """Ask on the account of a request's turn."""
    manifest, day = services.manifest, days.today()
    estimator = Estimator(services.prices, manifest.model, prompt.model)
    held = Reservation(
        id=uuid.uuid4().hex,
        day=str(day),
        request=request,
        model=prompt.model,
        # Tools that are offered may go unused, so their fees are no reason to refuse.
        ticks=estimator.tokens(chain_tokens + prompt_tokens(prompt)),
        meters=meters_for(manifest.limits, context, request.turn, day),
    )

    @asynccontextmanager
    async def unchanged() -> AsyncIterator[None]:
        before = await services.context(request)
        yield
        if await services.context(request) != before or services.manifest != manifest:
            raise PromptOutdated(OUTDATED)

    metered = MeteredRequest(services.store.spend, held, estimator, services.queue.wake, unchanged)
    try:
        return await metered.ask(services.model, prompt, progress, usage)
    except OverLimit as over:
        raise EndTurn(
            await refusal(
                services.store.db, services.manifest.limits, over.reading, held.ticks, day
            )
        ) from None


async def turn_limit_notice(services: Services, request: Request, context: PolicyContext) -> Notice:
    """For a turn whose request was cancelled for its cost."""
    day, meter = days.today(), turn_meter(services.manifest.limits, context.person, request.turn)
    return await refusal(
        services.store.db,
        services.manifest.limits,
        await services.store.spend.read(meter, str(day)),
        0,
        day,
    )
