"""What a request may cost, and what it did cost."""

import math

from grokdesk.config.manifest import ModelSettings, Price
from grokdesk.records import TICKS_PER_USD, Item, Prompt, Usage, to_ticks
from grokdesk.store.spend import Basis

PRICES = {
    "grok-4.3": Price(input=1.25, output=2.5),
    "grok-4.5": Price(input=2, output=6),
    "grok-4.6": Price(input=2, output=6),
    "grok-4.7": Price(input=2, output=6),
}
TOOL_CALL_TICKS = to_ticks(0.005)

BYTES_PER_TOKEN = 3
BLOB_CHARACTERS_PER_TOKEN = 7  # encrypted reasoning and search results, as we keep them
EXPECTED_OUTPUT_TOKENS = 4000  # reasoning included, which `max_tokens` does not bound
EXPECTED_TOOL_CALLS = 2
IMAGE_TOKENS = 2000
DOCUMENT_TOKENS = 10_000  # xAI searches a PDF, so its size says little


def price_of(settings: ModelSettings, model: str) -> Price:
    """A model that nobody has priced is taken to be as dear as the dearest built in."""
    dearest = max(PRICES.values(), key=lambda price: price.output)
    return (PRICES | settings.prices).get(model, dearest)


def item_tokens(item: Item) -> int:
    attached = sum(IMAGE_TOKENS if each.is_image else DOCUMENT_TOKENS for each in item.attachments)
    written = _text_tokens(item.text, *(call.arguments for call in item.calls))
    return attached + max(written, len(item.blob) // BLOB_CHARACTERS_PER_TOKEN)


def prompt_tokens(prompt: Prompt) -> int:
    functions = (each.description + each.schema for each in prompt.functions)
    return _text_tokens(prompt.instructions, *functions) + sum(map(item_tokens, prompt.items))


def expected_cost(price: Price, prompt: Prompt, chain_tokens: int) -> int:
    has_document = any(not each.is_image for item in prompt.items for each in item.attachments)
    tool_calls = EXPECTED_TOOL_CALLS if prompt.tools or has_document else 0
    return _cost(price, chain_tokens + prompt_tokens(prompt), EXPECTED_OUTPUT_TOKENS, tool_calls)


def final_cost(price: Price, usage: Usage, reserved: int, *, whole: bool) -> tuple[int, Basis]:
    if whole and usage.ticks is not None:
        return usage.ticks, "reported"
    if not (whole or usage.started):
        return 0, "refused"
    counted = _cost(price, usage.input_tokens, usage.output_tokens, len(usage.server_calls))
    if whole and usage.input_tokens:
        return counted, "estimated"
    # A cut stream reports too little: its tool fees come only with the last chunk.
    return max(reserved, counted, usage.ticks or 0), "estimated"


def _text_tokens(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts) // BYTES_PER_TOKEN


def _cost(price: Price, input_tokens: int, output_tokens: int, tool_calls: int) -> int:
    per_million = input_tokens * price.input + output_tokens * price.output
    return math.ceil(per_million * (TICKS_PER_USD // 10**6)) + tool_calls * TOOL_CALL_TICKS
