"""Each model's prices and size, from xAI's models API, and what X search turns out to cost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import structlog

from grokdesk.config import Manifest, ModelSettings
from grokdesk.core.background import Supervisor, in_background
from grokdesk.errors import ModelError
from grokdesk.records import TICKS_PER_USD, to_ticks
from grokdesk.records.prices import ModelInfo

# Until xAI answers: the default model's figures, and for any other the dearest that we know of.
DEFAULT = ModelInfo("grok-4.3", input=12_500, cached=2_000, output=25_000, context_tokens=10**6)
UNLISTED = ModelInfo("", input=20_000, cached=5_000, output=60_000, context_tokens=200_000)
LONG_CONTEXT_TOKENS = 200_000  # from here, the whole request costs double
TURN_SHARE = 0.8  # of usd_per_turn, that a thread's own length may cost
LEARNING_RATE = 0.2
MIN_FACTOR, MAX_FACTOR = 0.1, 10  # so that one odd bill does not skew what follows

STARTUP_SECONDS = 2
REFRESH_SECONDS = 3600
RETRY_SECONDS = 60

log = structlog.get_logger()


class Prices:
    """Answers from memory, so no question waits for a look-up."""

    def __init__(self) -> None:
        self.listed: Mapping[str, ModelInfo] = {}  # by name and alias
        self.x_search_factor = 1.0  # real fees over those counted from the calls

    def of(self, settings: ModelSettings, model: str) -> ModelInfo:
        """The manifest's prices win over xAI's."""
        fallback = DEFAULT if model == DEFAULT.name else UNLISTED
        info = self.listed.get(model, fallback)
        if own := settings.prices.get(model) or settings.prices.get(info.name):
            scale = TICKS_PER_USD / 10**6
            each = own.input * scale
            return replace(info, input=each, cached=each, output=own.output * scale)
        if not info.output:
            return replace(fallback, name=info.name, context_tokens=info.context_tokens)
        return info

    def context_tokens(self, manifest: Manifest, model: str) -> int:
        """The size past which a thread is summarised."""
        if manifest.model.context_tokens:
            return manifest.model.context_tokens
        info = self.of(manifest.model, model)
        size = info.context_tokens or UNLISTED.context_tokens
        if not info.input:
            return size
        # A thread that no question could pay for would be refused for ever, and never summarised.
        affordable = TURN_SHARE * to_ticks(manifest.limits.usd_per_turn) / (2 * info.input)
        return min(size, max(LONG_CONTEXT_TOKENS, int(affordable)))

    def learn_x_search(self, counted: int, billed: int) -> None:
        seen = min(max(billed / counted, MIN_FACTOR), MAX_FACTOR)
        self.x_search_factor += LEARNING_RATE * (seen - self.x_search_factor)


@asynccontextmanager
async def current_prices(
    list_models: Callable[[], Awaitable[Mapping[str, ModelInfo]]],
    supervisor: Supervisor | None = None,
) -> AsyncIterator[Prices]:
    """Prices that are refreshed in the background. A failure keeps the last ones."""
    prices, tried = Prices(), asyncio.Event()

    async def refresh() -> None:
        while True:
            pause = REFRESH_SECONDS
            try:
                prices.listed = await list_models()
            except ModelError as error:
                log.warning("cannot get the models' prices and sizes", reason=str(error))
                pause = RETRY_SECONDS
            tried.set()
            await asyncio.sleep(pause)

    async with in_background((supervisor or Supervisor()).run(refresh)):
        with suppress(TimeoutError):
            await asyncio.wait_for(tried.wait(), STARTUP_SECONDS)
        yield prices
