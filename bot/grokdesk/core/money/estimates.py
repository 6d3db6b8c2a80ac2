"""What a request may cost, and what it did cost."""

import math
import re

from grokdesk.config import ModelSettings
from grokdesk.core.money.prices import LONG_CONTEXT_TOKENS, Prices
from grokdesk.records import Item, Prompt, ToolCall, Usage, to_ticks
from grokdesk.store.spend import Basis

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
        """The cost of a request that uses the dearest of its tools."""
        fees = (self._fee(tool.name, ToolCall("", "", "")) for tool in prompt.tools)
        return self.tokens(prompt_tokens(prompt)) + EXPECTED_TOOL_CALLS * max(fees, default=0)

    def so_far(self, usage: Usage) -> int:
        """xAI's running cost has only the tokens, since fees come with the last chunk."""
        tokens = self._counted(usage) if usage.ticks is None else usage.ticks
        return tokens + sum(self._fee(tool, call) for tool, call in usage.server_calls)

    def final(self, usage: Usage, reserved: int, *, whole: bool) -> tuple[int, Basis]:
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
