"""Reserves money before each model request, and settles it to the cost afterwards."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from grokdesk.budget.estimates import Estimator
from grokdesk.budget.spend import MAX_REQUEST_TICKS, Basis, Spend, warning
from grokdesk.ports import Model, Progress
from grokdesk.records import Completion, Prompt, Request, Reservation, Usage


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
