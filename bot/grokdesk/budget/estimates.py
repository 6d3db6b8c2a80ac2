"""Models' prices, and what a request may cost or did cost."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import structlog

from grokdesk.budget.costs import Basis
from grokdesk.config import Manifest, ModelSettings
from grokdesk.errors import ModelError
from grokdesk.records import TICKS_PER_USD, Item, ModelInfo, Prompt, ToolCall, Usage, to_ticks
from grokdesk.runtime.tasks import Supervisor, in_background

# Used until xAI lists its prices. An unknown model is priced as the most expensive one known.
DEFAULT = ModelInfo("grok-4.3", input=12_500, cached=2_000, output=25_000, context_tokens=10**6)
UNLISTED = ModelInfo("", input=20_000, cached=5_000, output=60_000, context_tokens=200_000)
LONG_CONTEXT_TOKENS = 200_000  # from here, the whole request costs double
TURN_SHARE = 0.8  # of usd_per_turn, that resending a thread may cost
LEARNING_RATE = 0.2
MIN_FACTOR, MAX_FACTOR = 0.1, 10  # so that one odd bill does not skew what follows

STARTUP_SECONDS = 2
REFRESH_SECONDS = 3600
RETRY_SECONDS = 60


# xAI's price list. The models API does not give these.
CALL_TICKS = {"collections_search": to_ticks(0.0025), "mcp": 0}
OTHER_CALL_TICKS = to_ticks(0.005)
X_POST_TICKS = to_ticks(0.005)
X_PROFILE_TICKS = to_ticks(0.01)
REFUSAL_TICKS = to_ticks(0.05)

BYTES_PER_TOKEN = 3
BLOB_CHARACTERS_PER_TOKEN = 7  # encrypted reasoning and search results, as we keep them
EXPECTED_OUTPUT_TOKENS = 4000  # reasoning included, which `max_tokens` does not bound
EXPECTED_TOOL_CALLS = 2
EXPECTED_X_RESULTS = 10  # for a call that does not say how many it wants
IMAGE_TOKENS = 2000
DOCUMENT_TOKENS = 10_000  # xAI searches a PDF, so its size says little

_X_RESULTS = re.compile(r'"(?:limit|count)":\s*"?(\d{1,2}|100)\b')

log = structlog.get_logger()


class Prices:
    """A cache of the models' prices, so that no question waits for a look-up."""

    def __init__(self) -> None:
        self.listed: Mapping[str, ModelInfo] = {}  # by name and alias
        self.x_search_factor = 1.0  # real fees over those counted from the calls

    def of(self, settings: ModelSettings, model: str) -> ModelInfo:
        """Return a model's prices and size. The manifest's prices override xAI's."""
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


class Estimator:
    """Costs of requests to one model, in ticks."""

    def __init__(self, prices: Prices, settings: ModelSettings, model: str) -> None:
        self._prices = prices
        self._info = prices.of(settings, model)

    def tokens(self, sent: int, written: int = EXPECTED_OUTPUT_TOKENS) -> int:
        """The cost of a request that uses no tool, and misses the cache."""
        ticks = sent * self._info.input + written * self._info.output
        return math.ceil(ticks * _length_factor(sent))

    def expected(self, prompt: Prompt) -> int:
        """The cost of a request that uses the most expensive of its tools."""
        fees = (self._fee(tool.name, ToolCall("", "", "")) for tool in prompt.tools)
        return self.tokens(prompt_tokens(prompt)) + EXPECTED_TOOL_CALLS * max(fees, default=0)

    def so_far(self, usage: Usage) -> int:
        """The cost of a running request. xAI reports tool fees last, so they are added here."""
        tokens = self._counted(usage) if usage.ticks is None else usage.ticks
        return tokens + sum(self._fee(tool, call) for tool, call in usage.server_calls)

    def final(self, usage: Usage, reserved: int, *, whole: bool) -> tuple[int, Basis]:
        """The cost to charge, and its basis. An interrupted request costs at least `reserved`."""
        if whole and usage.ticks is not None:
            self._learn(usage, usage.ticks)
            return usage.ticks, "reported"
        if usage.is_refused:
            return max(REFUSAL_TICKS, self.so_far(usage)), "estimated"
        if not (whole or usage.started):
            return 0, "refused"
        if whole and usage.input_tokens:
            return self.so_far(usage), "estimated"
        return max(reserved, self.so_far(usage)), "estimated"

    def _counted(self, usage: Usage) -> int:
        info, cached = self._info, min(usage.cached_tokens, usage.input_tokens)
        ticks = (usage.input_tokens - cached) * info.input + cached * info.cached
        # With tools, the input is the sum of every step's.
        size = usage.context_tokens if usage.server_calls else usage.input_tokens
        return math.ceil((ticks + usage.output_tokens * info.output) * _length_factor(size))

    def _fee(self, tool: str, call: ToolCall) -> int:
        factor = self._prices.x_search_factor if tool == "x_search" else 1
        return math.ceil(_listed_fee(tool, call) * factor)

    def _learn(self, usage: Usage, billed: int) -> None:
        fees = [(tool, _listed_fee(tool, call)) for tool, call in usage.server_calls]
        if on_x := sum(fee for tool, fee in fees if tool == "x_search"):
            rest = self._counted(usage) + sum(fee for _, fee in fees) - on_x
            self._prices.learn_x_search(on_x, billed - rest)


def item_tokens(item: Item) -> int:
    attached = sum(IMAGE_TOKENS if each.is_image else DOCUMENT_TOKENS for each in item.attachments)
    written = _text_tokens(item.text, *(call.arguments for call in item.calls))
    return attached + max(written, len(item.blob) // BLOB_CHARACTERS_PER_TOKEN)


def prompt_tokens(prompt: Prompt) -> int:
    functions = (each.description + each.schema for each in prompt.functions)
    return _text_tokens(prompt.instructions, *functions) + sum(map(item_tokens, prompt.items))


def _text_tokens(*texts: str) -> int:
    data = "".join(texts).encode(errors="replace")
    digits = len(data) - len(data.translate(None, b"0123456789"))  # each can be a token
    return digits + len(data) // BYTES_PER_TOKEN


def _length_factor(tokens: int) -> int:
    return 2 if tokens >= LONG_CONTEXT_TOKENS else 1


def _listed_fee(tool: str, call: ToolCall) -> int:
    if tool != "x_search":
        return CALL_TICKS.get(tool, OTHER_CALL_TICKS)
    wanted = _X_RESULTS.search(call.arguments)
    each = X_PROFILE_TICKS if call.name == "x_user_search" else X_POST_TICKS
    return each * (int(wanted[1]) if wanted else EXPECTED_X_RESULTS)
