"""The model as a run sees it: held to the dollar limit, and with no remote MCP tools."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from grokdesk.agent.model import TurnModel
from grokdesk.budget.estimates import Estimator
from grokdesk.budget.meters import Charge
from grokdesk.errors import ModelError
from grokdesk.ports import Model, ModelFiles, Progress
from grokdesk.records import Completion, Item, Prompt, Request, Usage, usd

OWN_SERVER_SILENCE_SECONDS = 3600  # a small machine can take minutes to read a prompt
ENDED = "(The run was ended here, as every expected call had been made.)"


class Allowance:
    """The limit that all runs share. A request starts only if its estimate fits."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.spent = 0
        self.is_used_up = False
        self.message = f"The limit of {usd(limit)} leaves too little. Raise --max-usd."
        self._in_flight: dict[Callable[[], int], int] = {}  # cost so far -> estimate
        self._released = asyncio.Event()

    async def hold(self, so_far: Callable[[], int], estimate: int) -> None:
        while self.is_used_up or self.spent + sum(self._in_flight.values()) + estimate > self.limit:
            if not self._in_flight:
                self.is_used_up = True
                raise ModelError(self.message)
            self._released.clear()
            await self._released.wait()
        self._in_flight[so_far] = estimate

    def release(self, so_far: Callable[[], int], cost: int) -> None:
        del self._in_flight[so_far]
        self.spent += cost
        self._released.set()

    def is_exceeded(self) -> bool:
        return self.spent + sum(so_far() for so_far in self._in_flight) > self.limit


class MeteredModel:
    """A `ports.Model` around the real one, for one run."""

    estimator: Callable[[str], Estimator]  # by model; known once the bot has started

    def __init__(self, allowance: Allowance, *, is_own_server: bool) -> None:
        self.ticks = 0
        self.usages: list[Usage] = []
        self.sources: list[str] = []
        self.error: ModelError | None = None  # of the latest request
        self.given_reply = ""  # said in place of asking the model
        self.has_done_enough: Callable[[], Awaitable[bool]] | None = None
        self._allowance = allowance
        self._min_silence = OWN_SERVER_SILENCE_SECONDS if is_own_server else 0
        self._stored: list[Usage] = []

    def around(self, model: Model) -> Model:
        self._model = model
        return self

    @property
    def files(self) -> ModelFiles:
        return self._model.files

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        is_ended = self.has_done_enough and await self.has_done_enough()
        if text := self.given_reply or (ENDED if is_ended else ""):
            usage.ticks = 0
            progress.write(text)
            return Completion(Item("assistant", text))
        prompt = replace(
            prompt,
            tools=tuple(tool for tool in prompt.tools if tool.name != "mcp"),  # xAI would run them
            silence_seconds=max(prompt.silence_seconds, self._min_silence),
        )
        self.error = None
        self.usages.append(usage)
        if prompt.store and prompt.api == "responses":
            self._stored.append(usage)
        try:
            completion = await self._within_limit(prompt, progress, usage)
        except ModelError as error:
            self.error = error
            raise
        self.sources += completion.item.sources
        return completion

    async def _within_limit(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        allowance, estimator = self._allowance, self.estimator(prompt.model)
        estimate, is_over_own_limit = estimator.expected(prompt), usage.is_over_limit

        def so_far() -> int:
            return estimator.so_far(usage)

        usage.is_over_limit = lambda: is_over_own_limit() or allowance.is_exceeded()
        await allowance.hold(so_far, estimate)
        is_whole = False
        try:
            completion = await self._model.ask(prompt, progress, usage)
            is_whole = not completion.over_limit
        finally:
            cost, _ = estimator.final(usage, estimate, whole=is_whole)
            self.ticks += cost
            allowance.release(so_far, cost)
        if not (is_whole or is_over_own_limit()):
            raise ModelError(allowance.message)
        return completion

    def also_meter(self, turn_model: TurnModel) -> None:
        """Hold the work that has a fixed price, such as hearing a recording, to the limit too."""
        paid = turn_model.paid

        @asynccontextmanager
        async def metered(
            request: Request, name: str, model: str, ticks: int, usage: Usage
        ) -> AsyncIterator[Charge]:
            def cost() -> int:
                return usage.ticks or ticks * usage.started

            await self._allowance.hold(cost, ticks)
            try:
                async with paid(request, name, model, ticks, usage) as charge:
                    yield charge
            finally:
                self.ticks += cost()
                self._allowance.release(cost, cost())

        turn_model.paid = metered  # type: ignore[method-assign,assignment]

    async def forget(self, response_id: str) -> None:
        await self._model.forget(response_id)

    async def forget_all(self) -> None:
        """Delete the stored responses, since the database that lists them is thrown away."""
        for usage in self._stored:
            if usage.response_id:
                with suppress(ModelError):
                    await self.forget(usage.response_id)
